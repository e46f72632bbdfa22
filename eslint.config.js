import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

// Each layer may import only those after it.
const layers = [
  'cli',
  'server',
  'controllers',
  'outputs',
  'commands',
  'sources',
  'engine',
  'rules',
  'placement',
  'workloads',
  'view',
  'client',
  'kube',
];

const forbidImports = (files, ...patterns) => ({
  files,
  rules: {
    'no-restricted-imports': [
      'error',
      { patterns: patterns.map((regex) => ({ regex, message: 'See docs/development.md for the layers.' })) },
    ],
  },
});
const anyOf = (folders) => `^(\\.\\./)+(${folders.join('|')})[/.]`;
const above = (layer) => anyOf([...layers.slice(0, layers.indexOf(layer)), 'chown', 'certs']);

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
  layers.slice(1).map((layer) => forbidImports([`webhook/${layer}/**`], above(layer))),
  // A rule reaches neither the folder of another nor the list of all. `advice` is shared by all of them.
  forbidImports(['webhook/rules/*/*.ts'], above('rules'), '^\\.\\./((?!advice/)[^./]+/|index\\.js)'),
  // A plan is built on the other rules.
  forbidImports(['webhook/rules/plan/*.ts'], above('rules'), '^\\.\\./index\\.js'),
  forbidImports(['webhook/chown/**'], '^\\.\\./'),
  { rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }] } },
);
