"""Debian's own programs and servers behave the same traced as untraced."""

from __future__ import annotations

import http.client
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processes import ENGINES, ProcessTestCase, children_of
from support import PROGRAMS, Word, run, wait_for


def connect(path: Path) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex(str(path)) == 0:
        return connection
    connection.close()
    return None


class Servers(ProcessTestCase):
    def test_redis_under_load_fails_no_request_and_every_command_is_traced(self) -> None:
        path = self.folder / "redis.sock"
        server = self.start("redis-server", "--port", 0, "--unixsocket", path, "--save", "")
        with wait_for(lambda: connect(path), "redis to listen") as connection:
            answers, sent = connection.makefile("rb"), 0

            def increment(times: int) -> None:
                nonlocal sent
                for sent in range(sent + 1, sent + 1 + times):
                    connection.sendall(b"INCR counter\r\n")
                    self.assertEqual(answers.readline(), b":%d\r\n" % sent)

            with ThreadPoolExecutor() as pool:
                attaching = pool.submit(self.attach, "record", "-p", server.pid)
                while not attaching.done():
                    increment(1)

                increment(2000)
                leaving = pool.submit(self.detach, attaching.result())
                while not leaving.done():
                    increment(1)
                leaving.result()
            self.assertLessEqual(2000, self.calls_by_function()["processCommand"])
            self.assertLessEqual(self.calls_by_function()["processCommand"], sent)

            tracer = self.attach("record", "-p", server.pid)
            increment(2000)
            self.detach(tracer)
            answers.close()
        self.assertEqual(self.calls_by_function()["processCommand"], 2000)
        self.assert_unmarked(server.pid)

    def test_nginx_with_its_workers(self) -> None:
        path = self.folder / "nginx.sock"
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.folder / "nginx.conf").write_text(
            "daemon off; worker_processes 2; pid nginx.pid; events {} http { access_log off; "
            + "".join(f"{kind}_temp_path {kind}; " for kind in kinds)
            + f"server {{ listen unix:{path}; return 200 hello; }} }}"
        )
        options: list[Word] = ["-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
        server = self.start("/usr/sbin/nginx", *options)
        wait_for(lambda: len(children_of(server.pid)) == 2, "nginx's workers")

        def request(_: int) -> bytes:
            client = http.client.HTTPConnection("localhost")
            with wait_for(lambda: connect(path), "nginx to listen") as client.sock:
                client.request("GET", "/")
                return client.getresponse().read()

        with ThreadPoolExecutor(4) as pool:
            request(0)
            tracer = self.attach("record", "-p", server.pid, "--children")
            self.assertEqual(list(pool.map(request, range(500))), [b"hello"] * 500)
            self.detach(tracer)
        self.assertEqual(self.calls_by_function()["ngx_http_process_request"], 500)
        self.assertEqual(request(0), b"hello")
        for pid in [server.pid, *children_of(server.pid)]:
            self.assert_unmarked(pid)


class Programs(ProcessTestCase):
    def assert_same(self, *command: Word, options: tuple[str, ...] = ()) -> None:
        native = run(*command, status=None, cwd=self.folder)
        traced = self.calltap("record", *options, "--", *command, status=native.status)
        self.assertEqual(traced.stdout, native.stdout)
        self.assertNotEqual(native.stdout, "")
        summary = self.json("info")
        self.assertGreater(summary["calls"], 100)
        self.assertEqual(summary["lost_events"], 0)

    def assert_same_on_both_engines(self, *command: Word) -> None:
        for engine in ENGINES:
            self.assert_same(*command, options=("--engine", engine))

    def test_node(self) -> None:
        script = "let sum = 0; for (let i = 0; i < 1e6; i++) sum += i; "
        script += "setTimeout(() => console.log(sum), 1)"
        # Debian's node is little more than a call into its libraries.
        self.assert_same("node", "-e", script, options=("-m", "libuv"))

    def test_lua(self) -> None:
        script = "print(pcall(error, 'x')) "
        script += "print(coroutine.wrap(function() coroutine.yield(7) end)())"
        self.assert_same_on_both_engines("lua5.4", "-e", script)

    def test_gcc_with_its_children(self) -> None:
        self.assert_same("gcc", "-O2", "-S", "-o", "-", PROGRAMS / "restless.c")

    def test_git(self) -> None:
        files: list[Word] = [PROGRAMS / "restless.c", "/dev/null"]
        self.assert_same_on_both_engines("git", "diff", "--no-index", *files)

    def test_bash(self) -> None:
        script = "trap 'echo caught' USR1; kill -USR1 $$; echo $(echo a | tr a b) {1..5}; exit 3"
        self.assert_same_on_both_engines("bash", "-c", script)
