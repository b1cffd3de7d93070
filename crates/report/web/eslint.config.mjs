import js from "@eslint/js";

const asText = "Names from a capture must stay text: use el() or fill().";
const oneModule = "The modules are joined into one, line by line: see src/page.rs.";

export default [
  js.configs.recommended,
  {
    files: ["**/*.js"],
    rules: {
      // The type checker knows the browser's names.
      "no-undef": "off",
      eqeqeq: "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: asText })),
      ],
      "no-restricted-syntax": [
        "error",
        { selector: "ExportDefaultDeclaration, ExportSpecifier, ImportNamespaceSpecifier", message: oneModule },
      ],
    },
  },
];
