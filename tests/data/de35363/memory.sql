BEGIN TRANSACTION;
CREATE TABLE dry (file TEXT, look TEXT, PRIMARY KEY (file, look)) WITHOUT ROWID;
CREATE TABLE findings (key TEXT PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "findings" VALUES('4795179c452ced2f9689','{"claim":{"title":"average is wrong","location":"shop.py:7","severity":"HIGH","why":"","repro":{"path":"tests/test_average_bug.py","content":"import shop\n\n\ndef test_average_bug():\n    assert shop.average([1, 2]) == 1.5\n","command":"python -m pytest -q --tb=line tests/test_average_bug.py"},"lens":"boundary"},"verdict":"fixed","why":"","blob":"3cfc149f0680a6e5111f23c1605970d0f9630f2e","branch":"supervisor/night","commit":"c43ec7b3a39404e6d3ba71e9d41076878a91a215"}');
INSERT INTO "findings" VALUES('4b8a6153b15c8e869ede','{"claim":{"title":"halves is wrong","location":"shop.py:6","severity":"MEDIUM","why":"","repro":{"path":"tests/test_halves_bug.py","content":"import shop\n\n\ndef test_halves_bug():\n    assert shop.average([0, 1, 1, 0]) * 2 == 1\n","command":"python -m pytest -q --tb=line tests/test_halves_bug.py"},"lens":"boundary"},"verdict":"fixed","why":"","blob":"3cfc149f0680a6e5111f23c1605970d0f9630f2e","branch":"supervisor/night","commit":"509000ac6d02138d37e6b87dd9557084213791a2"}');
INSERT INTO "findings" VALUES('1416b7b1108456f908ae','{"claim":{"title":"cheapest is wrong","location":"shop.py:12","severity":"LOW","why":"","repro":{"path":"tests/test_cheapest_bug.py","content":"import shop\n\n\ndef test_cheapest_bug():\n    assert shop.cheapest([2, 1]) == 1\n","command":"python -m pytest -q --tb=line tests/test_cheapest_bug.py"},"lens":"boundary"},"verdict":"confirmed","why":"","blob":"3cfc149f0680a6e5111f23c1605970d0f9630f2e","branch":null,"commit":null}');
INSERT INTO "findings" VALUES('2b64cceafaa5f8c66442','{"claim":{"title":"total is wrong","location":"shop.py:2","severity":"LOW","why":"","repro":{"path":"tests/test_total_bug.py","content":"import shop\n\n\ndef test_total_bug():\n    assert shop.total([]) == 0\n","command":"python -m pytest -q --tb=line tests/test_total_bug.py"},"lens":"boundary"},"verdict":"closed","why":"","blob":"3cfc149f0680a6e5111f23c1605970d0f9630f2e","branch":null,"commit":null}');
CREATE TABLE lenses (name TEXT PRIMARY KEY, used REAL NOT NULL);
INSERT INTO "lenses" VALUES('boundary',1.79858235412893056872e+09);
CREATE TABLE rankings (area TEXT PRIMARY KEY, lenses TEXT NOT NULL);
CREATE TABLE swept (
    file TEXT, look TEXT, model TEXT, how TEXT, PRIMARY KEY (file, look, model, how)
) WITHOUT ROWID;
INSERT INTO "swept" VALUES('8007bb7817b1783d37f9','boundary:1','haiku','alone');
CREATE TABLE versions (name TEXT, blob TEXT, file TEXT, noted REAL, PRIMARY KEY (name, file));
INSERT INTO "versions" VALUES('shop.py','81daebcfe619a4124968805235c29d6452be3dc9','8007bb7817b1783d37f9',1.79858235412893056872e+09);
COMMIT;
PRAGMA user_version = 1;
