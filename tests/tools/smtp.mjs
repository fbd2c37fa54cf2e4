// A real SMTP server on loopback. It demands a login, and appends each message, parsed, to a file as a line of JSON.
//
//   node smtp.mjs FILE USER PASSWORD
import { appendFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import PostalMime from "postal-mime";
import { SMTPServer } from "smtp-server";

const [file, user, secret] = process.argv.slice(2);
const server = new SMTPServer({
  disabledCommands: ["STARTTLS"],
  disableReverseLookup: true,
  onAuth({ username, password }, _session, done) {
    done(username === user && password === secret ? null : new Error("wrong login"), { user });
  },
  async onData(stream, { envelope }, done) {
    const { subject, messageId, text, html, headers } = await PostalMime.parse(await buffer(stream));
    const recipients = envelope.rcptTo.map(({ address }) => address);
    const mail = { recipients, subject, messageId, text, html, headers: headers.map(({ key }) => key) };
    appendFileSync(file, `${JSON.stringify(mail)}\n`);
    done();
  },
});
server.on("error", console.error);
server.listen(0, "127.0.0.1", () => console.log(`Listening on 127.0.0.1:${server.server.address().port}`));
