"""Real mail clients against the seam by itself, and through it to aiosmtpd."""

import ssl

from aiosmtpd.controller import Controller
from backends import SeamCase, certificate, free_port

SEND = """
    import os, smtplib, ssl
    from email.message import EmailMessage
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Bcc"] = "Shöp <shop@example.test>", "ann@example.test", "bob@example.test"
    mail["Subject"], mail["X-Campaign"] = "Grüße " * 20 + "end", "spring"
    mail.set_content("Hällo\\n.\\n..two dots\\n", cte="quoted-printable")
    mail.add_alternative("<b>Hällo</b>", subtype="html", cte="base64")
    mail.add_attachment(b"\\0" * 1000, "application", "pdf", filename="Quittung ä.pdf")
    server = smtplib.SMTP("127.0.0.1", int(os.environ["PORT"]), "localhost", timeout=1)
"""
MAIL = {
    "from": "shop@example.test",
    "to": ["ann@example.test", "bob@example.test"],
    "subject": "Grüße " * 20 + "end",
    "text": "Hällo\n.\n..two dots",
    "html": "<b>Hällo</b>",
    "attachments": [{"filename": "Quittung ä.pdf", "type": "application/pdf", "size": 1000}],
    "headers": {"x-campaign": "spring", "From": "Shöp <shop@example.test>"},
}


class MailCase(SeamCase):
    protocol = "smtp"

    def real_server(self, **options):
        self.received = []

        async def take(server, session, envelope):
            self.received.append(envelope.content)
            return "250 Queued"

        handler = type("Handler", (), {"handle_DATA": staticmethod(take)})()
        server = Controller(handler, hostname="127.0.0.1", port=free_port(), server_hostname="localhost", **options)
        server.start()
        self.addCleanup(server.stop)
        return f"127.0.0.1:{server.port}"

    def test_smtplib_with_starttls_and_each_login(self):
        step = self.client(
            SEND
            + """
    server.starttls(context=ssl.create_default_context(cafile=os.environ["CA"]))
    server.ehlo()
    server.user, server.password = "ann", "mail-password"
    for name in ("plain", "login", "cram_md5"):
        for at_once in (True, False):
            server.auth(name.upper().replace("_", "-"), getattr(server, f"auth_{name}"), initial_response_ok=at_once)
    server.send_message(mail)
"""
        )
        step["env"]["CA"] = "{{tls.ca}}"
        self.run_steps(self.expecting(step, {"mail": MAIL, "count": 1}), service={"tls": True})
        self.assertNotIn("mail-password", self.output)

    def test_nodemailer_with_a_tag_in_a_header(self):
        step = self.node("""
            const server = require("nodemailer").createTransport(process.env.URL.replace("//", "//ann:word@"));
            const mail = {from: "shop@example.test", to: "jörg@example.test", html: "<p>Hi</p>"};
            await server.sendMail({...mail, subject: "untagged"});
            await server.sendMail({...mail, subject: "tagged ✓", headers: {traceparent: process.env.TRACEPARENT}});
        """)
        mail = {"to": ["jörg@example.test"], "subject": "tagged ✓", "text": {"$exists": False}}
        self.run_steps(self.expecting(step, {"mail": mail}, {"count": 1}), service={"background": [{"mail": {}}]})

    def test_a_target_that_needs_tls_gets_the_bytes_as_they_were(self):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(*certificate())
        target = {"url": self.real_server(tls_context=context, require_starttls=True), "tls": {"insecure": True}}
        step = self.client(
            SEND + '    server.sendmail("a@example.test", ["b@example.test"], b"A: b\\r\\n\\r\\n.c\\r\\n")'
        )
        self.run_steps(self.expecting(step, {"mail": {"text": ".c"}}), service={"target": target})
        self.assertEqual(self.received, [b"A: b\r\n\r\n.c\r\n"])

    def test_each_fault_before_a_target(self):
        service = {"target": self.real_server()}
        step = self.client(
            SEND
            + """
    try:
        server.send_message(mail)
    except smtplib.SMTPException as error:
        print(type(error), error)
"""
        )
        outcomes = [({"error": 451}, "451", 0), ({"fault": "reset"}, "reset", 0), ({"fault": "hang"}, "timed out", 0)]
        for then, error, count in [*outcomes, ({"fault": "lost"}, "reset", 1)]:
            step["expect"] = {"text": {"$contains": error}}
            self.run_steps(step, service=service, fixtures={"seam": {"when": {"mail": MAIL}, "then": then}})
            self.assertEqual(len(self.received), count)

    def test_a_mail_that_is_too_large_passes_and_is_unreadable(self):
        self.write("seamtest.toml", 'max_body_size = "64KiB"')
        step = self.client(SEND + '    server.sendmail("a@example.test", ["b@example.test"], "line\\n" * 100_000)')
        step = self.expecting(step, {"mail": {"subject": "a"}, "count": 0})
        self.assertIn(
            "max_body_size", self.run_steps(step, verdict="error", service={"target": self.real_server()})["error"]
        )
        self.assertEqual(self.received, [b"line\r\n" * 100_000])
