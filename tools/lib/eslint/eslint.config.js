// For src/graph/page. Its files are joined into one script, so each lists the names that it shares.
import js from '@eslint/js';
import stylistic from '@stylistic/eslint-plugin';
import globals from 'globals';

export default [
  js.configs.recommended,
  {
    languageOptions: {sourceType: 'script', globals: globals.browser},
    plugins: {stylistic},
    rules: {
      'eqeqeq': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'stylistic/max-len': ['error', 100],
      'stylistic/quotes': ['error', 'single'],
      'stylistic/semi': 'error',
    },
  },
];
