// Translates the lines of standard input over the REST API. Needs Node.js 18 or later.
//
//   node translate.mjs [http://localhost:8501/v1/models/nmt]
import { text } from "node:stream/consumers";

const modelUrl = process.argv[2] ?? "http://localhost:8501/v1/models/nmt";
const batchRows = 64; // so that each request ends well within the server's 30 seconds

/** One {translation, score, status} for each text. */
async function translate(texts) {
  const response = await fetch(`${modelUrl}:predict`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ instances: texts }),
    signal: AbortSignal.timeout(40_000),
  });
  if (!response.ok) throw new Error(`HTTP ${response.status}: ${await response.text()}`);
  return (await response.json()).predictions;
}

const lines = (await text(process.stdin)).split(/\r?\n/);
if (lines.at(-1) === "") lines.pop();
for (let start = 0; start < lines.length; start += batchRows) {
  const results = await translate(lines.slice(start, start + batchRows));
  results.forEach(({ translation, status }, row) => {
    if (status !== "ok") console.error(`line ${start + row + 1}: ${status}`);
    process.stdout.write(`${translation}\n`);
  });
}
