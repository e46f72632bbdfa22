import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

// Each layer may import only those after it.
const layers = ['cli', 'server', 'engine', 'rules', 'cluster'];

const forbidImports = (files, folders) => ({
  files,
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          { regex: `^(\\.\\./)+(${folders.join('|')})[/.]`, message: 'See docs/development.md for the layers.' },
        ],
      },
    ],
  },
});

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    files: ['webhook/**/*.ts', 'certs/**/*.ts'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      eqeqeq: 'error',
    },
  },
  layers
    .slice(1)
    .map((layer, above) => forbidImports([`webhook/${layer}/**`], [...layers.slice(0, above + 1), 'chown', 'certs'])),
  forbidImports(['webhook/chown/**'], [...layers, 'config', 'certs']),
  { rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }] } },
);
