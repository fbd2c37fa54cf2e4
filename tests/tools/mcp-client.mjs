// The official MCP client, driven by a test. It reads one JSON value a line and answers each with one:
// first where to connect, then [method, argument] for each call.
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

let client;

async function connect({ revision, url, key, process }) {
  const mode = revision === "2025-11-25" ? "legacy" : { pin: revision };
  client = new Client({ name: "inquest-tests", version: "1.0.0" }, { versionNegotiation: { mode } });
  // Whatever is not a message, such as a stray line on standard output, fails the test.
  client.onerror = (error) => {
    if (error instanceof SyntaxError || error.name === "ZodError") throw error;
  };
  const requestInit = { headers: key ? { authorization: `Bearer ${key}` } : {} };
  await client.connect(
    url ? new StreamableHTTPClientTransport(new URL(url), { requestInit }) : new StdioClientTransport(process),
  );
  return client.getNegotiatedProtocolVersion();
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  try {
    const result = await (client ? client[request[0]](request[1]) : connect(request));
    console.log(JSON.stringify({ result }));
  } catch ({ code, message, data }) {
    console.log(JSON.stringify({ error: { code, message, data } }));
  }
}
await client?.close();
