// Serve browser.html on loopback, and exit with its verdict: node browser_client.js [--headless] MODEL.onnx...
// With --headless, Chromium (or the program named by $CHROMIUM) opens the page. Without it, you do.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";

const { values, positionals: paths } = parseArgs({ options: { headless: { type: "boolean" } }, allowPositionals: true });
if (!paths.length) {
  console.error("Usage: node browser_client.js [--headless] MODEL.onnx...");
  process.exit(2);
}

// Only these files are served, and only under a random path, so that no other page or user can read a model.
const root = `/${randomUUID()}/`;
const files = new Map([["models", JSON.stringify(paths.map((name, i) => ({ name, url: `${i}.onnx` })))]]);
for (const name of ["browser.html", "reference.js"]) files.set(name, await readFile(new URL(name, import.meta.url)));
for (const name of ["ort.wasm.min.mjs", "ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"]) {
  files.set(name, await readFile(new URL(`node_modules/onnxruntime-web/dist/${name}`, import.meta.url)));
}
for (const [i, path] of paths.entries()) {
  for (const end of ["", ".json"]) files.set(`${i}.onnx${end}`, await readFile(path + end));
}
const types = { ".html": "text/html", ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm" };

const server = createServer(async (request, response) => {
  const name = request.url.startsWith(root) ? request.url.slice(root.length) : "";
  if (request.method === "POST" && name === "results") server.emit("results", await json(request));
  else if (files.has(name)) response.setHeader("Content-Type", types[extname(name)] ?? "application/octet-stream");
  else response.statusCode = 404;
  response.end(files.get(name));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}${root}browser.html`;
const reported = once(server, "results").then(([results]) => results);

if (!values.headless) console.error(`Open ${url}`);
const results = await (values.headless ? inChromium() : reported);
for (const { text } of results) console.log(text);
process.exit(results.length === paths.length && results.every(({ ok }) => ok) ? 0 : 1);

async function inChromium() {
  const profile = await mkdtemp(join(tmpdir(), "zoo-browser-"));
  const flags = [
    "--headless",
    "--no-sandbox", // containers have none to offer, and the browser opens only our page
    "--disable-gpu",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    `--user-data-dir=${profile}`,
  ];
  const browser = spawn(process.env.CHROMIUM ?? "chromium", [...flags, url], { stdio: "ignore" });
  const failure = (text) => [{ ok: false, text }];
  const ended = once(browser, "exit").then(
    () => failure("The browser ended before the page reported."),
    (error) => failure(`Cannot start the browser (${error.message}). Name it in CHROMIUM.`),
  );
  const late = setTimeout(120_000 + 30_000 * paths.length, failure("The page did not report in time."));
  const results = await Promise.race([reported, ended, late]);
  browser.kill();
  await ended;
  await rm(profile, { recursive: true, force: true, maxRetries: 10 });
  return results;
}
