// Runs inside the sandbox, before any script. Its value is the function that the host calls; the first character of
// what that gives says how the script ended.
(() => {
  const { parse, stringify } = JSON;
  const ignore = () => {};
  globalThis.console = { log: ignore, info: ignore, warn: ignore, error: ignore, debug: ignore };

  // JSON would turn these into an error, null and {}. The last two could pass for "nothing found".
  const exact = (key, value) => {
    if (typeof value === "bigint") return value.toString();
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw new TypeError(`the result holds ${value}${key && ` at "${key}"`}, which JSON cannot carry`);
    }
    if (value instanceof Map || value instanceof Set || value instanceof Promise) {
      throw new TypeError(`the result holds a ${value[Symbol.toStringTag]}, which JSON cannot carry`);
    }
    return value;
  };

  const describe = (error) => {
    try {
      if (error instanceof RangeError && error.message === "Maximum call stack size exceeded") return "^";
      const line = /\bscript:(\d+)/.exec(error?.stack)?.[1];
      return `!${error instanceof Error ? error : stringify(error, exact)}${line ? `, at line ${line}` : ""}`;
    } catch {
      return "!something that cannot be shown";
    }
  };

  // `loading` is a promise of the exports, or the error if parsing `failed`. With no input, the script is only loaded.
  return async (loading, failed, input) => {
    try {
      if (failed) throw loading;
      const { default: transform } = await loading;
      if (typeof transform !== "function") {
        throw new TypeError("the script must export a function: `export default (input) => ...`");
      }
      if (input === "") return "=";
      const output = stringify(await transform(parse(input)), exact);
      if (output === undefined) throw new TypeError("the script returned nothing");
      return `=${output}`;
    } catch (error) {
      return describe(error);
    }
  };
})();
