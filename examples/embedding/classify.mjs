// Classifies the row given after the module: `node classify.mjs model.wasm 6.0 2.9 4.5 1.5`.
// In a browser, only the bytes come from elsewhere: `await (await fetch(url)).arrayBuffer()`.

import { readFile } from "node:fs/promises";

const [path, ...values] = process.argv.slice(2);
const model = (await WebAssembly.instantiate(await readFile(path))).instance.exports;

function classify(row) {
  if (row.length !== model.features()) throw new Error(`give ${model.features()} values`);
  new Float64Array(model.memory.buffer, model.row(), row.length).set(row);
  const label = model.classify();
  if (label === 0) throw new Error("the row is not finite");
  const bytes = new Uint8Array(model.memory.buffer, label);
  return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
}

console.log(classify(values.map(Number)));
