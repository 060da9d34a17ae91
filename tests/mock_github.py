"""As much of GitHub's API as `gh pr`, `gh run` and `gh api` need, on a Unix socket. gh sends every request there."""

import contextlib
import io
import json
import re
import socketserver
import threading
import zipfile
from http.server import BaseHTTPRequestHandler

HOST = "github.example.invalid"
THREADS_A_PAGE = 2


def remote(project, name, repository, host=HOST):
    """A bare repository that holds `main`, and is reached as git@HOST:OWNER/NAME.git."""
    path = project.folder / "forge" / f"{repository}.git"
    project.git("init", "-q", "--bare", str(path))
    project.git("push", "-q", str(path), "main")
    project.git("remote", "add", name, f"git@{host}:{repository}.git")
    ssh = project.program("to-the-forge", f'#!/bin/sh\ncd {project.folder}/forge && exec sh -c "$2"\n')
    project.env |= {"GIT_SSH_COMMAND": str(ssh), "GIT_SSH_VARIANT": "simple"}
    return path


@contextlib.contextmanager
def serving(project):
    """The mock, with the project's gh logged in to it."""
    socket, config = project.folder / "api.sock", project.home / "gh"
    config.mkdir()
    (config / "config.yml").write_text(f"http_unix_socket: {socket}\n")
    (config / "hosts.yml").write_text(f"{HOST}:\n  user: me\n  oauth_token: dummy\n")
    project.env["GH_CONFIG_DIR"] = str(config)
    with MockGitHub(socket) as server:
        yield server
        server.shutdown()


class MockGitHub(socketserver.ThreadingUnixStreamServer):
    def __init__(self, path):
        super().__init__(str(path), _Handler)
        self.pulls = []
        self.private = True
        self.logged_in = True
        self.permissions = {"me": "write"}  # by login
        self.threads = []
        self.jobs = []  # of GitHub Actions; each has a workflow run of the same number
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def add_pull(self, repository, head, **fields):
        owner, _, branch = head.rpartition(":")
        number = len(self.pulls) + 1
        pull = {
            "id": f"PR{number}",
            "number": number,
            "url": f"https://{HOST}/{repository}/pull/{number}",
            "state": "OPEN",
            "repository": repository,
            "headRefName": branch,
            "headRepositoryOwner": {"login": owner or repository.partition("/")[0]},
        }
        self.pulls.append(pull | fields)
        return self.pulls[-1]

    def add_thread(self, pull, login, body, association="MEMBER", **fields):
        thread = {"id": f"THREAD{len(self.threads)}", "isResolved": False, "path": "shop.py", "line": 2}
        self.threads.append(thread | {"pull": pull["number"], "comments": {"nodes": []}} | fields)
        self.add_comment(self.threads[-1], login, body, association)
        return self.threads[-1]

    def add_comment(self, thread, login, body, association="MEMBER"):
        comments = thread["comments"]["nodes"]
        author = {"author": {"login": login}, "authorAssociation": association, "viewerDidAuthor": login == "me"}
        comments.append({"id": f"{thread['id']}-{len(comments)}", "body": body} | author)

    def add_job(self, pull, name, log, conclusion="failure"):
        """It takes the place of the pull request's last job of that name."""
        job = {"id": len(self.jobs) + 1, "name": name, "status": "completed", "conclusion": conclusion}
        job |= {"steps": [{"name": "Test", "number": 1, "status": "completed", "conclusion": conclusion}]}
        self.jobs.append(job | {"pull": pull["number"], "run_id": job["id"], "log": log, "run_status": "completed"})
        return self.jobs[-1]

    def get(self, path):
        """The answer to a request of the REST API, or None."""
        if found := re.search(r"/collaborators/(.+)/permission", path):
            return {"permission": self.permissions[found[1]]} if found[1] in self.permissions else None
        kind, number, logs = re.search(r"/actions/(\w+)/(\d+)(/logs)?", path).groups()
        job = self.jobs[int(number) - 1]
        if logs:
            return job["log"] and _zipped(f"{job['name']}/1_Test.txt", f"2026-01-01T00:00:00.0000000Z {job['log']}")
        run = {"id": job["id"], "workflow_id": job["id"], "name": "CI", "status": job["run_status"]}
        return job if kind == "jobs" else run

    def graphql(self, query, variables):
        given = variables.get("input", {})
        if "__type(" in query:  # gh asks which fields this version of GitHub has
            return {"data": {}}
        if "statusCheckRollup" in query:
            return {"data": {"node": self._checks(variables["id"])}}
        if "addPullRequestReviewThreadReply" in query:
            thread = next(thread for thread in self.threads if thread["id"] == given["pullRequestReviewThreadId"])
            self.add_comment(thread, "me", given["body"])
            return {"data": {}}
        if "projectCards" in query:  # which is what breaks `gh pr edit` before 2.82
            return {"errors": [{"message": "Projects (classic) is being deprecated"}]}
        if "createPullRequest" in query:
            fields = {key: given[key] for key in ("title", "body", "baseRefName")} | {"isDraft": given["draft"]}
            pull = self.add_pull(given["repositoryId"], given["headRefName"], **fields)
            return {"data": {"createPullRequest": {"pullRequest": {"id": pull["id"], "url": pull["url"]}}}}
        if "pullRequestId" in given:
            pull = next(pull for pull in self.pulls if pull["id"] == given["pullRequestId"])
            pull["isDraft"] = "convertPullRequestToDraft" in query
            return {"data": {}}
        return {"data": {"repository": self._repository(query, variables)}}

    def _checks(self, pull_id):
        pull = next(pull for pull in self.pulls if pull["id"] == pull_id)
        jobs = {job["name"]: job for job in self.jobs if job["pull"] == pull["number"]}.values()
        nodes = [
            {"__typename": "CheckRun", "name": job["name"], "status": "COMPLETED"}
            | {"conclusion": job["conclusion"].upper()}
            | {"detailsUrl": f"https://{HOST}/{pull['repository']}/actions/runs/{job['id']}/job/{job['id']}"}
            for job in jobs
        ]
        return {"statusCheckRollup": {"nodes": [{"commit": {"statusCheckRollup": {"contexts": {"nodes": nodes}}}}]}}

    def _page_of_threads(self, variables):
        threads = [thread for thread in self.threads if thread["pull"] == variables["number"]]
        start = int(variables["endCursor"] or 0)
        end = start + THREADS_A_PAGE
        return {"nodes": threads[start:end], "pageInfo": {"hasNextPage": end < len(threads), "endCursor": str(end)}}

    def _repository(self, query, variables):
        owner, name = variables["owner"], variables.get("repo") or variables["name"]
        pulls = [pull for pull in self.pulls if pull["repository"] == f"{owner}/{name}"]
        shown = [{key: value for key, value in pull.items() if key != "repository"} for pull in pulls]
        if "reviewThreads" in query:
            return {"pullRequest": {"reviewThreads": self._page_of_threads(variables)}}
        if "pullRequest(number" in query:
            return {"pullRequest": next(pull for pull in shown if pull["number"] == variables["pr_number"])}
        if "pullRequests(" in query:
            branch = variables.get("headBranch") or variables.get("headRefName")
            found = [pull for pull in shown if pull["headRefName"] == branch]
            states = variables.get("state") or ["OPEN", "CLOSED", "MERGED"]
            return {"pullRequests": {"nodes": [pull for pull in found if pull["state"] in states]}}
        return {
            "id": f"{owner}/{name}",
            "name": name,
            "owner": {"login": owner},
            "isPrivate": self.private,
            "viewerPermission": "READ",
            "defaultBranchRef": {"name": "main"},
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self._request()
        if self.server.logged_in:
            self._answer(200, self.server.graphql(request["query"], request.get("variables") or {}))
        else:
            self._answer(401, {"message": "Bad credentials"})

    def do_GET(self):
        found = self.server.get(self.path)
        self._answer(200 if found else 404, found or {"message": "Not Found"})

    def do_PATCH(self):
        pull = next(pull for pull in self.server.pulls if self.path.endswith(_rest_path(pull)))
        pull.update(self._request())
        self._answer(200, {})

    def _request(self):
        if "Content-Length" in self.headers:
            return json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = b""
        while size := int(self.rfile.readline(), 16):  # in chunks
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return json.loads(body)

    def _answer(self, status, value):
        body = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/zip" if body is value else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _rest_path(pull):
    return f"/repos/{pull['repository']}/pulls/{pull['number']}"


def _zipped(name, text):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, text)
    return file.getvalue()
