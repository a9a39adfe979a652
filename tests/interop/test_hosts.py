"""Clients that know nothing of seamtest call a hard-coded host, and reach its mock."""

import json
import sys

from support import ProjectCase

URL = "https://api.payments.test/charges/7"
GO = """
package main
import ("net/http"; "os")
func main() {
    answer, err := http.Get(os.Args[1])
    if err != nil || answer.StatusCode != 202 || answer.ProtoMajor != 2 { panic(err) }
}
"""
JAVA = """
import java.net.http.*;
class Main {
    public static void main(String[] words) throws Exception {
        var request = HttpRequest.newBuilder(java.net.URI.create(words[0])).build();
        var answer = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.discarding());
        System.exit(answer.statusCode() - 202);
    }
}
"""
FETCH = "fetch(process.argv[1]).then(answer => process.exit(answer.status - 202))"


def python(code):
    return [sys.executable, "-c", f"import sys; url = sys.argv[1]; {code}"]


class Hosts(ProjectCase):
    def run_client(self, words, call=None, env=None, url=URL, code=0):
        """The client is a process that runs again in the test's one step."""
        fixtures = [{"when": {"host": "api.payments.test"}, "then": {"status": 202}}]
        environment = {
            "seamtest": 1,
            "kind": "Environment",
            "processes": {"client": {"command": [*words, url], "env": env or {}, "ready": "exit"}},
            "services": {
                "payments": {"hosts": ["*.payments.test"], "fixtures": fixtures},
                "talk": {
                    "hosts": "talk.test",
                    "proto": "talk.proto",
                    "fixtures": [{"when": {"grpc": "One"}, "then": {}}],
                },
            },
        }
        call = call or {"service": "payments", "GET": "/charges/7", "host": "api.payments.test"}
        test = {"seamtest": 1, "steps": [{"start": "client"}, {"exec": "true"}], "calls": [{**call, "count": 1}]}
        self.write("environment.yaml", json.dumps(environment))
        self.write("test.yaml", json.dumps(test))
        return self.seamtest("run", "--no-store", code=code)

    def test_curl(self):
        for url in [URL, URL.replace("https", "http")]:
            self.run_client(["curl", "--fail", "--silent"], url=url)

    def test_requests(self):
        self.run_client(python("import requests; assert requests.get(url).status_code == 202"))

    def test_httpx(self):
        self.run_client(python("import httpx; assert httpx.get(url).status_code == 202"))

    def test_boto3(self):
        client = "boto3.client('s3', 'eu-west-1', endpoint_url='https://api.payments.test')"
        keys = {"AWS_ACCESS_KEY_ID": "none", "AWS_SECRET_ACCESS_KEY": "none"}
        self.run_client(python(f"import boto3; {client}.get_object(Bucket='charges', Key='7')"), env=keys)

    def test_fetch_of_node(self):
        for url in [URL, URL.replace("https", "http")]:
            self.run_client(["node", "-e", FETCH], url=url)

    def test_go(self):
        self.write("main.go", GO)
        self.run_client(["go", "run", "main.go"])

    def test_java(self):
        self.write("Main.java", JAVA)
        self.run_client(["java", "Main.java"])

    def test_grpcio(self):
        call = "grpc.secure_channel(url, grpc.ssl_channel_credentials()).unary_unary('/talk.Talk/One')(b'', timeout=20)"
        self.run_client(python(f"import grpc; {call}"), {"service": "talk", "grpc": "One"}, url="talk.test:443")

    def test_a_client_with_authorities_of_its_own_is_named_as_the_cause(self):
        ignoring = "import contextlib, certifi, requests\nwith contextlib.suppress(OSError): "
        clients = [
            (python(ignoring + "requests.get(url, verify=certifi.where())"), {}),
            (["node", "-e", "fetch(process.argv[1]).catch(() => {})"], {"NODE_EXTRA_CA_CERTS": ""}),
        ]
        for words, env in clients:
            output = self.run_client(words, env=env, code=3)
            self.assertIn("a client rejected the certificate for api.payments.test", output)
