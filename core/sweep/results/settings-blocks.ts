/** The part of a sweep's report that says what was run, and how to run it again. */
import type { Block } from '../../report/document.ts';
import type { Table } from '../../report/table.ts';
import { formatInteger } from '../../system/units.ts';
import { shellLine } from '../../train/settings/command-line.ts';
import { snakeCased } from '../../train/settings/settings.ts';
import { rateText } from '../design/axes.ts';
import { LISTED_KEYS } from '../design/keys.ts';
import type { Decay, Recipe, Stage } from '../design/schema.ts';
import { valueText } from '../design/value-text.ts';
import { needsFile, sweepCommand, sweepFileCommand, sweepFileText } from '../reproduce.ts';
import type { SweepReport } from './report.ts';

function settingText(key: string, value: unknown): string {
  if (typeof value === 'number') return rateText(value);
  if (!Array.isArray(value)) return typeof value === 'string' ? value : JSON.stringify(value);
  return ['command', 'trunk', 'trunk_resume', 'decay'].includes(key)
    ? shellLine(value.map(String))
    : value.join(key === 'mix' ? ':' : ', ');
}

const pairsOf = (values: object): [string, string][] =>
  Object.entries(snakeCased(values)).flatMap(([key, value]) =>
    value === undefined || value === null ? [] : [[key, settingText(key, value)]],
  );

function changesTable(title: string, label: string, changes: (Recipe | Decay | Stage)[] = []): Table | null {
  const rows = changes.map(({ name, settings, variables = {}, ...rest }) => {
    const pairs = [...pairsOf({ ...rest, inherited: undefined, ...settings }), ...Object.entries(variables)];
    return [name, pairs.map((pair) => pair.join(' ')).join('; ') || 'nothing'];
  });
  return rows.length > 0 ? { title, columns: [{ label }, { label: 'What it sets' }], rows } : null;
}

export function settingsTables({ record, request, branches }: SweepReport): (Table | null)[] {
  const { vary = {}, recipes, decays, stages, tasks, trainer } = record;
  const distinct = (texts: string[]) => [...new Set(texts)].join(', ');
  const budgets = branches.map(({ budget }) => budget).sort((a, b) => a - b);
  const varied = Object.entries(vary).filter(([key]) => !LISTED_KEYS.includes(key));
  const { data, valData, mix, field, encoding, initFrom, branchFrom } = request;
  const own = 'own' in trainer ? pairsOf({ data, valData, mix, field, encoding, initFrom, branchFrom }) : [];
  const { variables = {}, trunk, trunkResume, decay } = 'command' in trainer ? trainer.command : {};
  const shared = [
    ...own,
    ...pairsOf({
      tasks,
      trunk,
      trunkResume,
      decay,
      gpus: record.gpus,
      nodes: record.nodes,
      ...request.settings,
    }),
    ...Object.entries(variables),
  ];
  const rows = [
    ['budgets', [...new Set(budgets)].map(formatInteger).join('; ')],
    ['sizes', distinct(branches.map(({ setting }) => setting))],
    ['lr', distinct(branches.map(({ lr }) => rateText(lr)))],
    ['seeds', distinct(branches.map(({ seed }) => String(seed)))],
    ...varied.map(([key, values]) => [key, distinct(values.map((value) => valueText(key, value)))]),
    ...shared.filter(([key]) => !Object.hasOwn(vary, key)),
  ];
  return [
    changesTable('Recipes, with the control first', 'Recipe', recipes),
    changesTable('Decays, with the control first', 'Decay', decays),
    changesTable('Stages, in order', 'Stage', stages),
    { title: 'Settings of the sweep', columns: [{ label: 'Setting' }, { label: 'Value' }], rows },
  ];
}

export function repeatBlocks({ request }: SweepReport): Block[] {
  if (!needsFile(request)) return [{ code: sweepCommand(request) }];
  return [
    { text: 'Save this as sweep.json:' },
    { code: sweepFileText(request).trimEnd() },
    { text: 'Then run:' },
    { code: sweepFileCommand(request) },
  ];
}
