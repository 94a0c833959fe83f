// Run ONNX exports with onnxruntime-node, and check them: node node_client.js MODEL.onnx...

import { readFile } from "node:fs/promises";
import { check, verdict } from "./reference.js";

process.env.ORT_DISABLE_TELEMETRY ??= "1"; // it is on by default, and is read at import
const ort = await import("onnxruntime-node");

const paths = process.argv.slice(2);
if (!paths.length) {
  console.error("Usage: node node_client.js MODEL.onnx...");
  process.exit(2);
}
for (const path of paths) {
  const manifest = JSON.parse(await readFile(`${path}.json`, "utf8"));
  const session = await ort.InferenceSession.create(path);
  const wrong = await check(ort, session, manifest);
  console.log(verdict(path, wrong));
  if (wrong.length) process.exitCode = 1;
}
