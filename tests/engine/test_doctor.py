"""`supervisor doctor`, on a sound machine and on a faulty one."""


def test_doctor_names_each_fault_and_its_fix(project):
    healthy = project.cli("doctor")
    assert healthy.returncode == 0 and {line.split()[0] for line in healthy.stdout.splitlines()} == {"ok"}
    project.write({"supervisor.toml": "teir = 1", "other/supervisor-4.2.dist-info/METADATA": "Name: supervisor\n"})
    project.env["PYTHONPATH"] = str(project.root / "other")
    del project.env["ANTHROPIC_API_KEY"]
    sick = project.cli("doctor")
    assert sick.returncode == 1 and all(
        text in sick.stdout for text in ("'tier'", "uv tool install", "Set ANTHROPIC_API_KEY")
    )
