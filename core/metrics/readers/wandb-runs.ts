/** W&B's table of runs, as its page exports it, or as its API's example does with the columns summary, config and name. */
import { isObject, parsePythonLiteral } from '../../formats/python-json.ts';
import { withoutTotals } from '../../formats/tables/totals.ts';
import { ReadWarnings } from '../../formats/tables/warnings.ts';
import { sha256 } from '../../system/files.ts';
import { numberOfCell, type CsvLog } from './csv-rows.ts';
import type { LogSink } from './reader.ts';
import { addSetting } from './values.ts';
import { numberer, type Replay } from './wandb-chart.ts';

const OWN_COLUMNS = [
  ...['State', 'Notes', 'User', 'Tags', 'Created', 'Updated', 'End Time', 'Runtime', 'Sweep', 'ID', 'Group'],
  ...['Job Type', 'Hostname', 'Description', 'Commit', 'GitHub', 'GPU Count', 'GPU Type'],
];
const API_COLUMNS = ['summary', 'config', 'name'];
const STEP_KEYS = ['_step', 'train/global_step', 'trainer/global_step', 'global_step', 'step'];
/** The page's export does not say which columns are results. */
const RESULT =
  /^(?:train|val|valid|validation|eval|test)\/|(?:^|[/_ .])(?:loss|acc|accuracy|ppl|perplexity|bpb|f1|auc|bleu|reward|score|error)$/i;

export const isRunsColumn = (name: string): boolean => name === 'Name' || name === 'summary';

const isFromApi = (fields: string[]) => API_COLUMNS.every((name) => fields.includes(name));

export function isRunsTable(fields: string[], fileName: string): boolean {
  const own = fields.filter((field) => OWN_COLUMNS.includes(field));
  const hasMark = fields.includes('_wandb') || own.includes('State') || fileName.startsWith('wandb_export');
  return isFromApi(fields) || (fields.includes('Name') && (hasMark || own.length > 2));
}

/** Each is a series of one point, at the run's last step. */
function addResults(sink: LogSink, values: Map<string, unknown>, isResult: (name: string) => boolean): void {
  const step = STEP_KEYS.map((key) => values.get(key)).find(Number.isFinite) ?? 0;
  for (const [name, value] of values)
    if (typeof value === 'number' && !name.startsWith('_') && isResult(name))
      sink.add(name, step as number, value, NaN);
}

function valueOfCell(name: string, cell: string): unknown {
  // An id such as 12345e67 is no number.
  if (name === 'ID' || name === 'Commit' || /^0\d/.test(cell)) return cell;
  return /^(?:true|false)$/i.test(cell) ? /^t/i.test(cell) : (numberOfCell(cell) ?? cell);
}

function addPageRow(sink: LogSink, row: Map<string, string>): void {
  const values = new Map<string, unknown>();
  for (const [name, cell] of row)
    if (cell && cell !== '-' && name !== 'Name') values.set(name, valueOfCell(name, cell));
  for (const [name, value] of values)
    if (OWN_COLUMNS.includes(name)) addSetting(sink, `wandb.${name.toLowerCase().replace(' ', '_')}`, value);
    else if (!name.startsWith('_')) addSetting(sink, name, value);
  addResults(sink, values, (name) => RESULT.test(name));
}

function addApiRow(sink: LogSink, row: Map<string, string>, line: number): void {
  const [summary, config] = ['summary', 'config'].map((column) => {
    const value = parsePythonLiteral(row.get(column) || '{}');
    if (!isObject(value)) sink.fault(`the ${column} of a run is not a dictionary`, `line ${line}`);
    return isObject(value) ? value : {};
  });
  addSetting(sink, '', config);
  addResults(sink, new Map(Object.entries(summary)), () => true);
}

/** What tells a run from others of its name. Where its row stands does not: W&B puts the newest first. */
export interface WandbMarks {
  id?: string;
  created?: string;
  /** A hash of its hyperparameters. */
  settings: string;
}

export interface TableRow {
  wandbRun: string;
  marks: WandbMarks;
  replay: Replay;
}

function marksOf(row: Map<string, string>, isApi: boolean): WandbMarks {
  const isSetting = (name: string) =>
    isApi ? name === 'config' : !OWN_COLUMNS.includes(name) && !name.startsWith('_') && !RESULT.test(name);
  const filled = new Map([...row].filter(([, cell]) => cell && cell !== '-'));
  const settings = [...filled].flatMap(([name, cell]) =>
    isSetting(name) ? JSON.stringify([name, valueOfCell(name, cell)]) : [],
  );
  const [id, created] = [filled.get('ID') ?? (isApi ? filled.get('id') : undefined), filled.get('Created')];
  return { ...(id && { id }), ...(created && { created }), settings: sha256(settings.sort()).slice(0, 16) };
}

/** By the runs' numbered names. */
export function readRunsTable({ fields, rows, isNamed }: CsvLog): Map<string, TableRow> {
  const [runs, numbered, isApi] = [new Map<string, TableRow>(), numberer(), isFromApi(fields)];
  const nameAt = fields.indexOf(isApi ? 'name' : 'Name');
  for (const { cells, line } of withoutTotals([...rows], new ReadWarnings())) {
    const wandbRun = cells[nameAt];
    if (!wandbRun) continue;
    const row = () =>
      new Map(
        cells.flatMap((cell, at) => (at < fields.length && isNamed(fields[at]) ? [[fields[at], cell]] : [])),
      );
    const replay: Replay = (sink) => (isApi ? addApiRow : addPageRow)(sink, row(), line);
    runs.set(numbered(wandbRun), { wandbRun, marks: marksOf(row(), isApi), replay });
  }
  return runs;
}
