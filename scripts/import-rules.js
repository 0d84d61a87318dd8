/** ESLint's plugin for imports. Its rules need the whole graph of imports, which they read from the disk. */
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { root } from './steps.js';

const CORE = path.join(root, 'core');
const TYPE_IMPORT = /^(import|export) type [^;]*;/gm;

/** @type {(file: string, source: string) => string} */
const resolve = (file, source) =>
  source.startsWith('.') ? path.resolve(path.dirname(file), source) : source;

/**
 * Files by their paths, and packages by their names.
 * @param {string} file
 * @param {{ types: boolean }} options whether imports of types alone count
 */
function importsOf(file, { types }) {
  const text = path.isAbsolute(file) && fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '';
  const { importedFiles } = ts.preProcessFile(types ? text : text.replace(TYPE_IMPORT, ''));
  return importedFiles.map(({ fileName }) => resolve(file, fileName));
}

/**
 * The shortest chain from `start` to a node that is wanted.
 * @param {string} start
 * @param {(node: string) => Iterable<string>} next
 * @param {(node: string) => boolean} isWanted
 */
function findChain(start, next, isWanted) {
  const chains = new Map([[start, [start]]]);
  for (const [node, chain] of chains) {
    if (isWanted(node)) return chain;
    for (const each of next(node)) if (!chains.has(each)) chains.set(each, [...chain, each]);
  }
  return null;
}

/**
 * The two folders that an import joins, just below the folder that holds both files. A folder stands for all that is
 * under it, and with a trailing `*` for its own files.
 * @param {string} from
 * @param {string} to
 */
function foldersJoined(from, to) {
  const parts = [from, to].map((file) => [...path.dirname(file).split(path.sep), '*']);
  const depth = parts[0].findIndex((part, index) => part !== parts[1][index]);
  return depth < 0 ? null : parts.map((each) => each.slice(0, depth + 1).join(path.sep));
}

function folderGraph() {
  /** @type {Map<string, Set<string>>} */
  const graph = new Map();
  for (const name of fs.readdirSync(CORE, { recursive: true, encoding: 'utf8' })) {
    const file = path.join(CORE, name);
    for (const target of file.endsWith('.ts') ? importsOf(file, { types: true }) : []) {
      const joined = target.startsWith(CORE) && foldersJoined(file, target);
      if (joined) graph.set(joined[0], (graph.get(joined[0]) ?? new Set()).add(joined[1]));
    }
  }
  return graph;
}

/**
 * A rule that looks at each import of a file in `core/`.
 * @param {(file: string, target: string, isType: boolean) => string[] | null} chainOf the imports that break the rule
 * @param {string} message
 * @returns {import('eslint').Rule.RuleModule}
 */
const onImports = (chainOf, message) => ({
  create: (context) => ({
    /** @param {any} node */
    ':matches(ImportDeclaration, ExportNamedDeclaration, ImportExpression)[source.value]'(node) {
      const target = resolve(context.filename, node.source.value);
      const isType = (node.importKind ?? node.exportKind) === 'type';
      const chain = target.startsWith(CORE) ? chainOf(context.filename, target, isType) : null;
      const names = chain?.map((each) => each.replace(root + path.sep, ''));
      if (names) context.report({ node, message: `${message}: ${names.join(' → ')}.` });
    },
  }),
});

/** @type {ReturnType<typeof folderGraph> | undefined} */
let folders;

/** As Oxfmt writes them: a statement that imports or exports from a module, or a call of `import`. */
const IMPORT = /^(?:import [^;]*|export (?:type )?[{*][^;]*\sfrom '[^;]*);|\bimport\('[^']*'\)/;
const IMPORT_OR_OTHER = new RegExp(`(${IMPORT.source})|.`, 'gm');

export default {
  processors: {
    /** Leaves each import on its line, and nothing else, since parsing is most of ESLint's time. */
    'imports-only': {
      /** @param {string} text */
      preprocess: (text) => [text.replace(IMPORT_OR_OTHER, (_, kept) => (kept ? `${kept};` : ''))],
      /** @param {import('eslint').Linter.LintMessage[][]} messages */
      postprocess: (messages) => messages.flat(),
    },
  },

  rules: {
    'no-folder-cycle': onImports((file, target) => {
      const joined = foldersJoined(file, target);
      if (!joined) return null;
      const graph = (folders ??= folderGraph());
      const back = findChain(
        joined[1],
        (folder) => graph.get(folder) ?? [],
        (folder) => folder === joined[0],
      );
      return back && [joined[0], ...back];
    }, 'These folders import each other'),

    'no-node-in-window': onImports(
      (_, target, isType) =>
        isType
          ? null
          : findChain(
              target,
              (file) => importsOf(file, { types: false }),
              (file) => file.startsWith('node:'),
            ),
      'The window cannot run a module that needs Node',
    ),
  },
};
