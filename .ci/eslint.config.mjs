import js from "@eslint/js";

// The viewer's files are joined into one script, so they share their top-level names; tsc checks those.
export default [
	{
		...js.configs.recommended,
		languageOptions: { sourceType: "script" },
		rules: {
			...js.configs.recommended.rules,
			"no-undef": "off",
			"no-unused-vars": ["error", { vars: "local" }],
		},
	},
];
