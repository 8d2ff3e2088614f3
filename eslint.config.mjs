import js from "@eslint/js";

export default [
    { ignores: ["build*/"] },
    js.configs.recommended,
    {
        rules: {
            "eqeqeq": "error",
            "no-var": "error",
            "prefer-const": "error",
            // tsc finds undefined names, and knows the browser's.
            "no-undef": "off",
        },
    },
];
