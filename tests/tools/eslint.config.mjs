import js from "@eslint/js";
import globals from "globals";

const CONSOLE = "platform/server/src/console/assets/*.js";

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: [CONSOLE], languageOptions: { globals: globals.node } },
  { files: [CONSOLE], languageOptions: { globals: globals.browser } },
];
