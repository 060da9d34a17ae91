"""As much of GitHub's API as `gh pr` and `gh api` need, on a Unix socket. gh sends every request there."""

import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler

HOST = "github.example.invalid"


class MockGitHub(socketserver.ThreadingUnixStreamServer):
    def __init__(self, path):
        super().__init__(str(path), _Handler)
        self.pulls = []
        self.private = True
        self.logged_in = True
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

    def graphql(self, query, variables):
        given = variables.get("input", {})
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

    def _repository(self, query, variables):
        owner, name = variables["owner"], variables.get("repo") or variables["name"]
        pulls = [pull for pull in self.pulls if pull["repository"] == f"{owner}/{name}"]
        shown = [{key: value for key, value in pull.items() if key != "repository"} for pull in pulls]
        if "pullRequest(number" in query:
            return {"pullRequest": next(pull for pull in shown if pull["number"] == variables["pr_number"])}
        if "pullRequests(" in query:
            branch = variables.get("headBranch") or variables.get("headRefName")
            return {"pullRequests": {"nodes": [pull for pull in shown if pull["headRefName"] == branch]}}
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
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _rest_path(pull):
    return f"/repos/{pull['repository']}/pulls/{pull['number']}"
