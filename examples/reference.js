// The reference rows in an export's JSON file, for Node and the browser alike.

const GRADIENT_TOLERANCE = 1e-3;

/** Run the reference inputs, and return the names of the outputs that come back wrong. */
export async function check(ort, session, manifest) {
  const inputs = manifest.inputs.map((input) => [input.name, tensor(ort, input, manifest.reference.inputs[input.name])]);
  const outputs = await session.run(Object.fromEntries(inputs));
  return Object.keys(manifest.reference.outputs).filter((name) => !agrees(name, outputs[name]?.data, manifest));
}

/** An entry of the file's `inputs`, and an array with a value for each row, as a tensor. A blank is null.
 *  Signals of any length must be padded with null to one length. */
export function tensor(ort, { type, shape }, rows) {
  const dimensions = [rows.length, ...shape.slice(1)];
  if (shape.length > 1 && rows.length) dimensions[1] = rows[0].length;
  if (type === "string") return new ort.Tensor("string", rows.map((text) => text ?? ""), dimensions);
  const [name, Numbers] = type === "float" ? ["float32", Float32Array] : ["float64", Float64Array];
  return new ort.Tensor(name, Numbers.from(rows.flat(Infinity), (value) => value ?? NaN), dimensions);
}

export function verdict(path, wrong) {
  return wrong.length ? `${path}: MISMATCH in ${wrong.join(", ")}` : `${path}: ok`;
}

function agrees(name, actual, { reference, schema }) {
  const expected = reference.outputs[name].flat(Infinity);
  const tolerances = [reference.tolerance].flat();
  if (actual?.length !== expected.length) return false;
  // An int64 arrives as a BigInt, and a boolean as 0 or 1.
  const same = (value, i) => (typeof value === "string" ? actual[i] === value : Number(actual[i]) === Number(value));
  if (name === "out_of_range" || (name === "label" && !reference.outputs.probabilities)) return expected.every(same);
  if (name === "label") {
    // Where two classes tie, rounding chooses between them.
    const top = reference.outputs.probabilities.map((row) => [...row].sort((a, b) => b - a));
    return expected.every((value, i) => same(value, i) || top[i][0] - top[i][1] < 2 * tolerances[0]);
  }
  if (name === "gradient") {
    // Columns have different units, so each is weighed by its range.
    const ranges = schema.columns.filter(({ kind }) => kind !== "category").map(({ low, high }) => high - low);
    const weighed = (value, i) => Math.abs(value) * ranges[i % ranges.length];
    const target = (i) => Math.floor(i / ranges.length) % tolerances.length;
    const largest = tolerances.map(() => 0);
    expected.forEach((value, i) => (largest[target(i)] = Math.max(largest[target(i)], weighed(value, i))));
    return expected.every((value, i) => weighed(actual[i] - value, i) <= GRADIENT_TOLERANCE * largest[target(i)]);
  }
  return expected.every((value, i) => Math.abs(actual[i] - value) <= tolerances[i % tolerances.length]);
}
