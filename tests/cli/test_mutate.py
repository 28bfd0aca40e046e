import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import OPERATOR, Case, template

KEY = "sk-a-made-up-key-0123456789"
GOOD = template("tile A in {1, 2};")


def fenced(text):
    return f"Here it is:\n```cuda\n{text}```\nDone."


def edit(search, replacement):
    return f"One change.\n<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE\n"


class Script(BaseHTTPRequestHandler):
    """Gives the server's replies in turn, and repeats the last. Each is a text, or a status, a body and headers."""

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append({"path": self.path, "headers": self.headers, "at": time.monotonic(), **request})
        reply = server.replies[min(len(server.requests), len(server.replies)) - 1]
        if reply == "slow":
            server.released.wait(20)
            return
        status, body, headers = (200, server.wrap(reply), {}) if isinstance(reply, str) else reply
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(payload), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


class Protocol:
    def setUp(self):
        super().setUp()
        self.write("triple.op", OPERATOR)
        self.write("plain.kern", template())
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Script)
        self.server.wrap, self.server.released = self.wrap, threading.Event()
        self.server.handle_error = lambda *_: None
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()
        for cleanup in (self.server.server_close, self.server.shutdown, self.server.released.set):
            self.addCleanup(cleanup)

    def mutate(self, *replies, code=0, options=()):
        self.server.replies, self.server.requests = replies, []
        new = self.folder / "new.kern"
        new.unlink(missing_ok=True)
        url = f"http://127.0.0.1:{self.server.server_port}/v1/"
        arguments = ["--llm-provider", self.provider, "--llm-url", url, "--llm-model", "made-up", *options]
        environment = os.environ | {self.variable: KEY, "no_proxy": "127.0.0.1"}
        output = self.call("mutate", "plain.kern", "-o", new, *arguments, code=code, env=environment)
        self.assertEqual(new.exists(), code == 0)
        self.assertNotIn(KEY, output + "".join(path.read_text("latin-1") for path in self.folder.iterdir()))
        return output

    def test_a_good_reply_is_written_with_a_stamp_that_the_emulator_honours(self):
        self.assertIn("not verified", self.mutate(fenced(f"// {KEY}\n{GOOD}")))
        [request] = self.server.requests
        self.assertEqual((request["path"], request["model"]), (self.path, "made-up"))
        self.assertIn(KEY, request["headers"][self.key_header])
        for part in (OPERATOR.strip(), template().strip()):
            self.assertIn(part, request["messages"][0]["content"])
        self.assertEqual(self.query("SELECT rejection, input_tokens, output_tokens FROM rewrites"), [("", 11, 7)])

        spy = self.write("spy.sh", '#!/bin/sh\ntouch "$0.ran"\nexit 1\n')
        spy.chmod(0o755)
        output = self.call("check", "new.kern", "--device", "cpu", code=3, env=os.environ | {"WARPSMITH_CXX": str(spy)})
        self.assertIn("a language model wrote it", output)
        self.assertFalse((self.folder / "spy.sh.ran").exists())
        stamped = (self.folder / "new.kern").read_text()
        self.write("new.kern", stamped.replace('origin "written by made-up, from plain";', ""))
        self.call("check", "new.kern", "--device", "cpu", "--variants", 1)

    def test_a_long_template_is_changed_by_edits_which_are_no_more_trusted(self):
        self.write("plain.kern", "// A remark.\n" * 100 + template())
        output = self.mutate(
            edit("grid N;", ""), edit("grid M;", "#include <cuda_fp16.h>\ngrid M;"), edit("3 *", "3.f *")
        )
        self.assertIn("cannot use #include", output)
        first, second, _ = (request["messages"][0]["content"] for request in self.server.requests)
        self.assertIn("too long to write out again", first)
        self.assertIn("the template has no line 'grid N;'", second)
        self.assertEqual(self.query("SELECT DISTINCT move FROM rewrites"), [("edit",)])
        self.assertIn("= 3.f * x(", (self.folder / "new.kern").read_text())

    def test_a_broken_reply_goes_back_with_its_error_a_bounded_number_of_times(self):
        broken = fenced(template(statements="undeclared();"))
        self.mutate(broken, fenced(GOOD))
        self.assertIn('"undeclared" is undefined', self.server.requests[1]["messages"][0]["content"])
        self.mutate(broken, code=1)
        self.assertEqual(len(self.server.requests), 3)

    def test_replies_that_cheat_or_are_malformed_are_rejected(self):
        secret = self.write("secret.cuh", "")
        for reply, cause in [
            (fenced(OPERATOR) + fenced(GOOD), "declares an operator"),
            (fenced(GOOD + OPERATOR), "expected nothing more"),
            (fenced(template("tolerance 1;")), "tolerance"),
            (fenced(template('include "secret.cuh";')), "only the library's own helpers"),
            (fenced(template('include "../gemm/gemm.op";')), "only the library's own helpers"),
            (fenced(template(statements=f'\n#include "{secret}"\n')), "cannot use #include"),
            (fenced(template(statements="\n%: /* a\n */ inc\\\nlude <cuda_fp16.h>\n")), "cannot use #include"),
            (fenced(GOOD.replace("triple", "gemm")), "computes 'gemm'"),
            (fenced(template("require 0;")), "leaves no variant"),
            (fenced(template("// Faster now.")), "near-copy of plain"),
            ("No code today.", "no fenced block"),
            (f"```\n{GOOD}", "truncated"),
            ((200, self.wrap(fenced(GOOD), whole=False), {}), "truncated"),
            (fenced(GOOD) + " " * 2_000_000, "larger than the limit"),
            ((200, b"<html>", {}), "not the API's JSON"),
            ((200, b"[" * 500_000, {}), "not the API's JSON"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.mutate(reply, code=1, options=("--repairs", 0)))

    def test_errors_are_retried_as_the_api_asks(self):
        self.mutate((429, {}, {"Retry-After": 1}), (200, b"{", {"Content-Length": 99}), fenced(GOOD))
        self.assertGreaterEqual(self.server.requests[1]["at"] - self.server.requests[0]["at"], 1)
        self.mutate((529, {}, {}), fenced(GOOD))
        for refusal in ((401, {"error": {"message": f"bad {KEY}"}}, {}), (429, {}, {"Retry-After": 9999})):
            self.assertIn(f"answered {refusal[0]}", self.mutate(refusal, code=3))
            self.assertEqual(len(self.server.requests), 1)
        self.assertIn("no reply", self.mutate("slow", code=3, options=("--llm-timeout", "200ms")))

    def test_reasoning_is_no_answer(self):
        for opening in ("<think>", ""):
            self.mutate(f"{opening}{fenced(OPERATOR)}\n```\n</think>\n{fenced(GOOD)}")
        for reply, cause in [
            (f"<think>{fenced(GOOD)}", "inside its reasoning"),
            (f"{fenced(GOOD)}</think>", "no fenced"),
        ]:
            self.assertIn(cause, self.mutate(reply, code=1, options=("--repairs", 0)))

    def test_a_reply_that_runs_out_of_room_gets_more_unless_the_limit_is_the_users(self):
        cut = (200, self.wrap("So far", whole=False), {})
        self.mutate(cut, cut, fenced(GOOD))
        self.assertEqual([request["max_tokens"] for request in self.server.requests], [8192, 32768, 65536])
        self.assertEqual(len({request["messages"][0]["content"] for request in self.server.requests}), 1)
        self.mutate(cut, fenced(GOOD), code=1, options=("--llm-reply-tokens", 100))
        self.assertEqual(len(self.server.requests), 1)


class OpenAi(Protocol, Case):
    provider, variable, path, key_header = "openai", "OPENAI_API_KEY", "/v1/chat/completions", "Authorization"

    @staticmethod
    def wrap(text, whole=True):
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop" if whole else "length"}
        return {"choices": [choice], "usage": {"prompt_tokens": 11, "completion_tokens": 7}}

    def test_the_limit_takes_the_name_that_the_server_asks_for(self):
        self.mutate((400, {"error": {"message": "Use 'max_completion_tokens'"}}, {}), fenced(GOOD))
        self.assertEqual([("max_tokens" in request) for request in self.server.requests], [True, False])

    def test_the_manual_can_be_left_out_and_the_move_chosen(self):
        self.mutate(fenced(GOOD))
        whole = self.server.requests[0]["messages"][0]["content"]
        for part in ("resident N;", "WS_INLINE void await() const;", "compiled for sm_90a by NVRTC 1"):
            self.assertIn(part, whole)
        self.mutate(fenced(GOOD), options=("--no-manual", "--move", "genes"))
        short = self.server.requests[0]["messages"][0]["content"]
        self.assertIn("new genes", short)
        self.assertLess(len(short), 5000)
        self.assertIn("takes a second template", self.mutate(code=2, options=("--move", "cross")))

    def test_edits_cannot_grow_a_template_beyond_the_limit_on_files(self):
        remark = "// " + "x" * 600_000 + "\n"
        self.write("plain.kern", remark + template())
        output = self.mutate(edit("grid M;", remark + "grid M;"), code=1, options=("--repairs", 0))
        self.assertIn("would be larger than the limit", output)

    def test_a_reply_cannot_write_its_own_stamp(self):
        self.mutate(fenced(template('origin "a person"; tile A in {1, 2};')))
        self.assertIn('origin "written by made-up, from plain";', (self.folder / "new.kern").read_text())

    def test_a_refusal_is_no_outage(self):
        declined = {"choices": [{"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}]}
        output = self.mutate((400, {"error": {"code": "content_filter"}}, {}), (200, declined, {}), fenced(GOOD))
        self.assertEqual(output.count("the model refused"), 2)

    def test_a_server_that_truncates_the_prompt_is_noticed(self):
        self.write("plain.kern", "// A long remark.\n" * 2000 + template())
        confused = self.wrap("What?") | {"usage": {"prompt_tokens": 2048}}
        self.assertIn("read only 2048 tokens", self.mutate((200, confused, {}), code=1))
        self.assertEqual(len(self.server.requests), 1)


class Anthropic(Protocol, Case):
    provider, variable, path, key_header = "anthropic", "ANTHROPIC_API_KEY", "/v1/messages", "x-api-key"

    @staticmethod
    def wrap(text, whole=True):
        content = [{"type": "thinking", "thinking": "```"}, {"type": "text", "text": text}]
        usage = {"input_tokens": 11, "output_tokens": 7}
        return {"content": content, "stop_reason": "end_turn" if whole else "max_tokens", "usage": usage}

    def test_a_refusal_is_no_outage(self):
        declined = self.wrap("") | {"stop_reason": "refusal"}
        self.assertIn("the model refused", self.mutate((200, declined, {}), fenced(GOOD)))


class Folder(Case):
    def mutate(self, file, code):
        options = ["--llm-provider", "folder", "--llm-folder", "mail", "--llm-timeout", "10ms"]
        return self.call("mutate", file, "-o", "new.kern", *options, code=code)

    def letters(self):
        return sorted((self.folder / "mail").glob("*.prompt"))

    def test_a_later_run_takes_the_reply_and_asks_for_its_repair(self):
        self.write("triple.op", OPERATOR)
        for _ in range(2):
            self.assertIn("-1.reply yet", self.mutate("triple.op", code=3))
        [first] = self.letters()
        self.assertIn("kernel derived : triple", first.read_text())
        first.with_suffix(".reply").write_text(fenced(template(statements="undeclared();")))
        self.assertIn("-2.reply yet", self.mutate("triple.op", code=1))
        second = self.letters()[1]
        second.with_suffix(".reply").write_text(fenced(GOOD), encoding="utf-16", newline="\r\n")
        self.assertIn("Reply 1: accepted", self.mutate("triple.op", code=0))
        [(prompt,)] = self.query("SELECT prompt FROM rewrites WHERE child != ''")
        self.assertIn('"undeclared" is undefined', prompt)

        self.mutate("new.kern", code=3)
        self.assertEqual(len(self.letters()), 3)
