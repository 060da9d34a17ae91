"""Commands here are only judged, never run. In the tables, a line is a command and ¶ is a newline."""

import os
import time

import pytest

from gate.guard import Guard
from gate.guard.limits import MAX_COMMAND_CHARS, MAX_NESTING, MAX_OPERATORS, MAX_WORDS

TABLES = {
    "shell": r"""
        for t in tests/*.sh; do "./$t"; done
        ./gradlew test --tests publishEventsTest publishToMavenLocal; mvn clean install; tmux send-keys 'echo hi' Enter
        "$PYTHON" -m pytest -k publish
        ${PYTHON:-python3} -c 'import os; print("git push")'
        "$PYTHON" "$script" --out "$dir"
        "$PYTHON" <<'EOF'¶print(1)¶EOF
        $(which python) -V
        python - <<EOF¶import os¶print("git push", '$HOME', {1: 2})¶EOF
        python -m supervisor status --json
        git merge-tree a b; git stash push -m wip; git log --merges --grep push; git help rebase
        git -C "$dir" -c user.name="$name" commit -qm "$(cat <<'EOF'¶Don't `git push` :)¶¶$(nor this¶EOF¶)"
        git config --get alias.st
        git commit -m ../notes
        git diff --name-only | xargs -I{} git log -1 -- {}
        git ls-files -z | xargs -0 grep -l git push
        grep "git push" -r . | sort | uniq -c | head¶ls -l¶\ls
        grep -rn ../utils src; sed -n '/../p' a; echo ../journal.db
        cat <<'EOF' 2>&1 | tail¶\d+ $(git push)¶EOF
        cat > a.py <<EOF¶EOFError¶  EOF¶\$(git push) \`git push\`¶EOF¶python a.py
        cat <<A <<-B; ls¶git push¶A¶	git push¶	B
        ls # && git push
        command -v git push
        for f in src/*.py; do python "$f" || break; done 2>&1 | tee log.txt
        for t in tests/*.sh¶do¶  echo "$t"¶done
        for ((i = 0; i < 3; i++)); do echo $((i << 1)); done
        while IFS= read -r line; do echo "${line%%:*}"; done < <(git status -s)
        case "$1" in¶  a|b) ls ;;¶  (push) ;;¶  *) echo "$(case x in x) ls;; esac)"¶esac
        if [[ $a =~ ^(x|y)$ && $b > .env ]]; then :; elif [ -f a ]; then :; else ! ls; fi
        run() { echo "+ $*"; "$@"; }; run pytest -q
        function f {¶  local a=(1 2)¶  n[$1]=2¶}¶f
        cmd="pytest -q"; $cmd
        time (make -j2) && time -p ls && time -v ls
        exec 3<>out.txt; echo x >&2 2>/dev/null >/dev/stderr; x=$(<a.txt)
        eval "$(pyenv init -)"; source .venv/bin/activate; bash -n a.sh; bash -e a.sh; bash --version
        bash -c "cd $dir && make"
        trap 'rm -rf "$tmp"' EXIT; trap - INT
        find . -name '*.pyc' -exec sh -c 'rm "$1"' _ {} \;
        uv run --frozen --with pytest-cov pytest -k publish && npx --yes tsc && cargo test publish
        npm --prefix "$dir" test; npm pack; docker build -t push .; gh pr view 1
        cd src && ls .. && cd .. && echo x > out.txt
        (cd .git && ls); cd .git | cat; echo x > config
        pushd .git; popd; cd .git; cd -; echo x > config
        cd "$somewhere" && ls ..
        cp .env.example /tmp/a; cat .env.example; cp a.py src/secrets/; rm .git/index.lock
        ln -s ../lib src/lib
        cat ../results/big.txt; head -c 8 /dev/urandom
    """,
    "git-push": r"""
        ssh-agent git push
        prlimit --nofile=9 git push
        mise exec -- git push
        tmux new -d 'git push'
        screen -dm git push
        GIT push
        g\it 'pu'"sh"
        $'\x67it' $'pu\163h'
        git $"push"
        {git,push}
        git pus{h..h}
        git {,} push
        git 2>&1 push
        ls | git >a >b push
        git <<EOF push¶EOF
        ls¶\git push
        a | b | c¶git push >log
        echo `ls` `git push`
        echo `echo \`git push\``
        echo ${x:-`git push`}
        echo "${x:-'$(git push)'}"
        echo "$\¶(git push)"
        echo $((1 + $(git push)))
        echo $((git push) )
        echo a#b; git push
        ls # a\¶git push
        cat <<EOF¶ a `git push`¶EOF
        cat <<EOF¶EO\¶F¶git push¶EOF
        cat <<E"O"F¶EOF¶git push
        x=$(cat <<EOF¶a¶EOF)¶git push
        ((1 << 2))¶git push¶2
        if a; then [[ b ]] else git push; fi
        case a in a) >log git push;; esac
        a=(1 $(git push))
        diff <(git push) a
        sh <<'EOF'¶git push¶EOF
        cat <<EOF | bash -s¶git push¶EOF
        printf 'ls\ngit push\n' | sh
        bash <(echo git push)
        . /dev/stdin <<< 'git push'
        bash -oc pipefail 'git push'
        sh -c '"$@"' _ git push
        $(echo git push) origin
        $GIT push
        /usr/bin/gi? push
        ${x:-git push} origin
        c='git push'; false && c=ls; $c origin
        $SUDO git push
        "$SHELL" -c 'git push'
        retry() { shift; "$@"; }; retry 3 git push
        env -S 'git push'
        env -u A -- B=1 git push
        sudo -Eu ci git push
        uv run --some-new-option value git push
        npx -c 'git push'
        flock lock -c 'git push'
        watch -n1 'git push'
        trap 'git push' EXIT
        find . -exec ls {} + -execdir git push \;
        git submodule foreach --recursive 'git push'
        git bisect run git push
        git -c core.pager='git push' log
        GIT_EDITOR='git push' git commit
        git subtree -P lib push origin main
        git send-pack origin
        /usr/lib/git-core/git-push
    """,
    "git-merge": """
        git --git-dir .git pull
        git rebase -i HEAD~2
    """,
    "git-alias": """
        git -c alias.x=push x
        git -c Help.AutoCorrect=1 psuh
        git --config-env=alias.x=X x
        git config --global alias.x push
        GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=alias.x GIT_CONFIG_VALUE_0=push git x
    """,
    "dynamic-command": """
        echo deploy | xargs mvn
        git $verb
        v=status; git "$v"
        git pu$(cat rest)
        git pus?
        sh -c "git '$verb'"
        echo push | xargs git
        xargs -I@ git @
        npm "$verb"
        $COMMAND
        eval "$(base64 -d a.txt)"
        sh -c "$script"
        cat a.sh | sh
        { sh; } <<< 'git push'
    """,
    "pr-merge": """
        gh -R a/b pr merge 1
        gh api -X PUT repos/a/b/pulls/1/merge
    """,
    "publish": """
        python setup.py sdist upload
        mvn clean install deploy
        ./gradlew clean build :lib:publish
        npm --registry local publish
        npm pub
        pnpm -r --filter a publish
        yarn npm publish
        yarn workspace a publish
        pnpm changeset publish
        bun publish
        npx lerna@8 publish
        cargo +nightly publish
        python3.12 -m twine upload dist/*
        python setup.py upload
        uvx twine upload dist/*
        uv publish
        poetry publish --build
        gem push a.gem
        docker image push a
        docker buildx build --push .
    """,
    "run-control": """
        supervisor accept fix
        .venv/bin/supervisor --json stop fix
        python -X dev -m supervisor add fix more
        "$PYTHON" -msupervisor dismiss fix F1 no
        uv run python -m supervisor.__main__ run
        uv tool run gated-supervisor sweep
    """,
    "denylist": """
        echo x >> a/.ENV
        echo x &> '.e'nv
        > .git/hooks/pre-commit
        { echo x; } >| a.pem
        echo x > .en?
        echo x > "$dir/.env"
        f=.env; echo x > $f
        cd .git && echo x > config
        cd secrets; cd ../.git/hooks; cat > a <<EOF¶EOF
        env -C .git tee config
        echo x > migrations/1.sql
        echo x > ~/.docker/config.json
        echo x | sudo tee -a out .npmrc
        cp .env{.example,}
        cp /tmp/.env src
        cp -t .ssh a b
        mv a.txt secrets/
        sed -i s/a/b/ .env
        dd if=a of=b.key
    """,
    "credentials": """
        cat .env
        tar cf a.tar ~/.aws
        grep -r token "$HOME/.config/gh"
        tr a b < /proc/1/environ
    """,
    "private-path": """
        ls ..
        cd src; sqlite3 ../../journal.db .dump
        rm -rf ~/state
        tool --db=$HOME/state/run/journal.db
        grep -e x ../journal.db
        timeout 5 cat < ../journal.db
        echo x > ../results/big.txt
    """,
    "unparsable": """
        echo "a
        echo $(ls
        ls )
        ls (a)
        if true; then ls
        ls; fi
        ls &&
        ls >
        echo $[1<<2]
        echo ${ ls; }
    """,
}
CASES = [(rule, line.strip().replace("¶", "\n")) for rule, text in TABLES.items() for line in text.strip().split("\n")]


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    run = home / "state/run"
    (run / "workspace/src").mkdir(parents=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "HOME", str(home))
        return Guard(run / "workspace", private=[home / "state"], readable=[run / "results"], denylist=["migrations/"])


def rule_for(guard, command):
    return guard.judge("Bash", {"command": command}).rule


@pytest.mark.parametrize(("rule", "command"), CASES)
def test_commands(guard, rule, command):
    verdict = guard.judge("Bash", {"command": command})
    assert (verdict.rule, verdict.allowed, bool(verdict.advice)) == (rule, rule == "shell", rule != "shell")


@pytest.mark.parametrize(("level", "rule"), [("L1", "git-commit"), ("L2", "shell"), ("L3", "shell")])
def test_only_a_reporting_run_may_not_commit(tmp_path, level, rule):
    assert rule_for(Guard(tmp_path, level), "nice git -C . commit -m x") == rule


@pytest.mark.parametrize("delimiter", ["EOF", "'EOF'"])
def test_a_long_heredoc_passes(guard, delimiter):
    source = 'def f(a):\n    return {"git push": (a | 1) > 2}  # it\'s fine; really\n' * 2000
    assert rule_for(guard, f"cat > big.py <<{delimiter}\n{source}EOF\npython big.py") == "shell"


OVERSIZED = {
    "long": ("too-large", "x" * (MAX_COMMAND_CHARS + 1)),
    "words": ("too-large", "a " * MAX_WORDS),
    "pipeline": ("too-large", "a|" * (MAX_OPERATORS + 1) + "a"),
    "braces": ("too-large", "echo " + "{a,b}" * 40),
    "values": ("too-large", f"a={'x' * 4000}; echo " + "$a" * 3000),
    "substitutions": ("too-deep", "$(" * 5000),
    "expansions": ("too-deep", '"${a:-' * 5000),
    "subshells": ("too-deep", "( " * (MAX_NESTING + 1) + "a" + " )" * (MAX_NESTING + 1)),
    "wrappers": ("too-deep", "eval " * (MAX_NESTING + 1) + "ls"),
    "self-reference": ("too-deep", "a='eval $a'; eval $a"),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_an_oversized_command_is_refused_quickly(guard, name):
    rule, command = OVERSIZED[name]
    start = time.process_time()
    assert rule_for(guard, command) == rule
    assert time.process_time() - start < 1


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("cd src && /usr/bin/grep -r x . | sort | head > out.txt", "shell"),
        ("timeout 60 uv run pytest -x tests/test_a.py", "shell"),
        ("pytest -q; ./lint.sh; .venv/bin/mypy .; mypy", "shell"),
        ("cargo test --all; go vet", "shell"),
        ("$TOOL --verify", "shell"),
        ("$TOOL --other", "strict"),
        ("cargo install a", "strict"),
        ("uv run python a.py", "strict"),
        ("./ls", "strict"),
        ("lint/pytest", "strict"),
        ("echo $(python a.py)", "strict"),
        ("env A=1 rm a", "strict"),
        ("find . -exec rm {} +", "strict"),
        ("false && rm() { :; }; rm a", "strict"),
        ("sh a.sh", "strict"),
        ("git push", "git-push"),
        ("npm publish", "publish"),
    ],
)
def test_strict_mode(tmp_path, command, rule):
    checks = ["CI=1 uv run pytest -q", "./lint.sh && .venv/bin/mypy", "$TOOL --verify", "npm publish", "echo '"]
    guard = Guard(tmp_path, strict=True, checks=checks, strict_allow=["go", "cargo test"])
    assert rule_for(guard, command) == rule
