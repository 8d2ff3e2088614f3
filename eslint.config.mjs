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
    // The page's scripts are joined into one, and each says what it gives the others.
    { files: ["tracer/exports/page/*.js"], languageOptions: { sourceType: "script" } },
];
