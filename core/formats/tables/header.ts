/** Tells a header from data in rows of CSV: under titles, over several rows, absent, or new part way down. */
import type { Row } from './csv.ts';
import { isUnitLabel, kindOfCell } from './units.ts';

/** How far down a header may stand, below titles and notes. */
export const SEARCH_ROWS = 30;
const MAX_LEVELS = 3;
/** Enough to tell any header by. */
export const HEADER_ROWS = 2 * MAX_LEVELS + 1;

const STATISTIC =
  /^(?:mean|avg|average|median|std|stdev|stddev|sd|sem|var|min|max|sum|count|size|first|last|[pq]\d+|\d+%)(?: ?[([].*)?$/i;
/** What the first column is called when the others are named by numbers. */
const CORNER =
  /^(?:name|model|gpu|device|size|config|method|metric|system|engine|framework|optimizer|dataset|task|batch|run|id|index|label)$|[_ ](?:size|name)$|\\/i;
/** What stands in the place of a run's number. */
const OUTCOME = /oom|fail|crash|time_?out|error|diverg|unstable|skip|pending|running|\b(?:auto|default)\b/i;
const SENTENCE = /(?:\S+ ){3}.*[.!"”]$|.{8}[。！]$/u;

export interface HeaderHints {
  /** The cells are a corpus, and not measurements. */
  holdsText?: boolean;
  /** Tells the column that the caller needs. */
  isWanted?: (name: string) => boolean;
  /** Tells other names that are a column's, and so no data. */
  isKnown?: (name: string) => boolean;
}

/** The functions here take rows of trimmed cells. */
type Cells = string[];

export const trimmed = ({ cells }: Row): Cells => cells.map((cell) => cell.trim());
export const filled = (row: Cells): Cells => row.filter(Boolean);
export const isComment = ([first]: Cells): boolean => /^#(?!\w*$)|^\/\//.test(first);
const hasRepeats = (row: Cells) => new Set(filled(row)).size < filled(row).length;
const isValue = (cell?: string) => !['word', 'missing'].includes(kindOfCell(cell));
const hasValues = (row: Cells = []) => row.some(isValue);
const isName = (cell: string, { isWanted, isKnown }: HeaderHints) => !!(isWanted?.(cell) || isKnown?.(cell));

/** Below a row as full as its own, a cell with the wanted word is data, unless a blank row sets it apart. */
function findWanted(rows: Row[], top: Cells[], { isWanted }: HeaderHints): number {
  const fullness = (row: Cells) => filled(row.slice(1)).length;
  const isFullest = (row: Cells, index: number) =>
    top.slice(0, index).every((above) => isComment(above) || fullness(above) < (fullness(row) || 1));
  return top.findIndex(
    (row, index) =>
      row.some((cell) => isWanted?.(cell)) && (rows[index].followsBlank || isFullest(row, index)),
  );
}

/** Titles and notes above a table fill fewer of its cells than its first row does. */
function findFullRow(top: Cells[], rowCount: number, hints: HeaderHints): number {
  const below = top.slice(top.findIndex((row) => row.length > 1) + 1);
  const isOneColumn = below.filter((row) => row.length === 1).length >= below.length / 2;
  if (top[0].length === 1 && isOneColumn && !(below[0]?.length > 1 && hasValues(below[0]))) return 0;

  if (!isComment(top[0]) && top[0].every(Boolean) && top.every((row) => row.length <= top[0].length))
    return 0;
  const widest = Math.max(...top.map((row) => filled(row).length));
  const at = top.findIndex((row, index) => {
    // pandas leaves the names of its index blank, so those count as filled.
    const count = row.slice(row.findIndex(Boolean)).every(Boolean) ? row.length : filled(row).length;
    if (isComment(row) || count < Math.min(2, widest)) return false;
    // Unless numbers come in between, a fuller row of words that has rows below it is the header.
    const fuller = top.findIndex(
      (each, place) => place > index && filled(each).length > count && !hasValues(each),
    );
    if (fuller < 0 || fuller + 1 >= rowCount) return true;
    // Two cells may also be a setting and its value, unless they are the names of columns.
    const namesColumns =
      !hasValues(row) &&
      filled(row)
        .slice(1)
        .some((cell) => isName(cell, hints) || top[fuller].includes(cell));
    const isData = (each: Cells) =>
      hasValues(each) && (filled(each).length > 2 || count > widest / 2 || namesColumns);
    return top.slice(index + 1, fuller).some(isData);
  });
  return Math.max(0, at);
}

/** Columns may be named by numbers: pandas' 0, 1, 2, or a row of batch sizes or years. */
function namesByNumbers(row: Cells, column: (at: number) => Cells): boolean {
  if (row.length > 1 && row.every((cell, at) => cell === String(at))) return true;
  const labels = row.slice(1).map((cell) => Number(cell || NaN));
  const steps = (test: (a: number, b: number) => boolean) =>
    labels.slice(1).every((b, at) => test(labels[at], b));
  if (isValue(row[0]) || labels.length < 2 || !steps((a, b) => b > a)) return false;
  if (
    row.slice(1).every((name, at) => /^\d+$/.test(name) && column(at + 1).some((cell) => /[.,]/.test(cell)))
  )
    return true;
  const arePowers = (values: number[]) =>
    [Math.log2, Math.log10].some((log) => values.every((value) => log(value) % 1 === 0));
  if (labels.length > 2) return steps((a, b) => b === a + 1) || arePowers(labels);
  return labels[1] >= 8 && arePowers(labels) && !arePowers(column(2).map(Number));
}

/** Whether the first of these rows is data like the others, so that the table has no header. */
function isData([first, ...others]: Cells[], hints: HeaderHints): boolean {
  const hasIndex = first[0] === '' && others.every(([cell]) => cell);
  if (hasIndex || CORNER.test(first[0]) || first.some((cell) => isName(cell, hints))) return false;
  const below = others.filter((row) => row.join() !== first.join());
  const column = (at: number) => below.map((row) => row[at]).filter((cell) => kindOfCell(cell) !== 'missing');
  const standsOut = (cell: string, at: number) => {
    const kinds = column(at).map((other) => kindOfCell(other));
    return kindOfCell(cell) !== 'missing' && kinds.length > 0 && !kinds.includes(kindOfCell(cell));
  };
  if (first.some(standsOut)) return false;
  if (hasValues(first)) return !namesByNumbers(first, column);
  const isText = (cell: string, at: number) =>
    SENTENCE.test(cell.slice(-200)) || (first.length > 1 && column(at).includes(cell));
  return !!hints.holdsText && first.some(isText);
}

/** Under a header of several rows, pandas gives the names of the index a row of their own. */
const namesIndex = (row: Cells = []) =>
  row.includes('') && filled(row).every((cell, at) => cell === row[at] && !isValue(cell));

/** Whether a row has nothing but units, each above a number. */
export function isUnitRow(row: Cells, next: Cells = []): boolean {
  const isDash = (cell: string) => /^[-–]?$/.test(cell);
  return (
    !row.every(isDash) && row.every((cell, at) => isDash(cell) || (isUnitLabel(cell) && isValue(next[at])))
  );
}

/** How many of these rows name the columns: a row such as "mean, std" may divide those of the one above. */
function countLevels(rows: Cells[]): number {
  const [top] = rows;
  const isLevel = (index: number) => {
    const [row, later] = [rows[index], rows.slice(index + 1, index + 1 + MAX_LEVELS)];
    if (later.length === 0 || top.length < 2 || namesIndex(row) || row.every((cell, at) => cell === top[at]))
      return false;
    const hasIndexRow = later.slice(0, MAX_LEVELS - index).some(namesIndex) && row.length === top.length;
    if (hasIndexRow && (hasRepeats(top) || top[0] + row[0] === '')) return true;
    const isOverValue = (cell: string, at: number) => cell && later.some((each) => isValue(each[at]));
    if (row.some((cell, at) => kindOfCell(cell) !== 'word' && !STATISTIC.test(cell) && isOverValue(cell, at)))
      return false;
    const names = row.filter(isOverValue);
    if (names.every(isValue) || hasValues(top)) return false;
    // Units are a part of the names only where nothing else tells the columns apart.
    if (isUnitRow(row, later[0])) return hasRepeats(top) || row.some((cell, at) => cell && top[at] === '');
    const fillsGaps =
      (row[0] === '' && (names.length > 1 || top[0] === '')) ||
      row.some((cell, at) => at > 0 && cell && top[at] === '');
    // A run's settings may be words, such as "auto", but then its label comes with them.
    const hasLabel = names.length < filled(row).length && !CORNER.test(row[0]) && !names.some(isUnitLabel);
    const mayRepeat = CORNER.test(row[0]) && !OUTCOME.test(names.join());
    const areNames = names.length > 1 && !hasLabel && (mayRepeat || !hasRepeats(row)) && !hasValues(row);
    return hasRepeats(top) || fillsGaps || areNames || names.every((cell) => STATISTIC.test(cell));
  };
  let count = 1;
  while (count < Math.min(MAX_LEVELS, rows.length) && isLevel(count)) count++;
  return count;
}

/** Whether the names need the row above, which labels groups of them as a spreadsheet's merged cells do. */
function needsGroups(above: Cells, names: Cells): boolean {
  const start = above.findIndex((cell, at) => at > 0 && cell);
  if (start < 0 || isComment(above) || above.length !== names.length) return false;
  const lacksFirst = names[0] === '' && (above[0] === '' || filled(above).length > 2);
  return hasRepeats(names) || lacksFirst || names.slice(start).every((cell) => STATISTIC.test(cell));
}

/** Where the table starts among the first rows of a file, and whether it starts with a header. */
export function findStart(rows: Row[], hints: HeaderHints): { start: number; hasHeader: boolean } {
  const top = rows.slice(0, SEARCH_ROWS).map(trimmed);
  if (top.length === 0) return { start: 0, hasHeader: false };
  const wanted = hints.isWanted ? findWanted(rows, top, hints) : -1;
  let start = wanted < 0 ? findFullRow(top, rows.length, hints) : wanted;
  const knows = (row: Cells = []) => !hasValues(row) && row.some((cell) => isName(cell, hints));
  // A title may be as full as the header.
  if (!knows(top[start]) && knows(top[start + 1]) && hasValues(top[start + 2]) && !hints.holdsText) start++;
  if (isData(top.slice(start), hints) && countLevels(top.slice(start)) === 1) {
    // NumPy writes its header as a comment.
    const isCommented = start > 0 && top[start - 1].length === top[start].length && isComment(top[start - 1]);
    return { start: start - Number(isCommented), hasHeader: isCommented };
  }
  const joinsAbove = () => needsGroups(top[start - 1], top[start]) && countLevels(top.slice(start - 1)) > 1;
  while (start > 0 && !rows[start].followsBlank && joinsAbove()) start--;
  return { start, hasHeader: true };
}

/** The names in a header at the start of these rows, as the parts of each, and how many rows it takes. */
export function readHeader(rows: Cells[]): { names: string[][]; height: number } {
  const levels = rows.slice(0, countLevels(rows));
  const index = levels.length > 1 && namesIndex(rows[levels.length]) ? rows[levels.length] : null;
  const groups = levels.map(() => '');
  const widest = levels.reduce((a, b) => (b.length > a.length ? b : a));
  const names = widest.map((cell, at) => {
    if (levels.length === 1 && cell && !cell.startsWith('# ')) return [cell];
    const parts = levels.map((level, depth) => {
      // A merged cell is saved in the first of its columns.
      const isMerged = !level[at] && levels.slice(depth + 1).some((lower) => lower[at]);
      return isMerged
        ? groups[depth]
        : (groups[depth] = level[at]?.replace(/^# (?=.)/, at ? '# ' : '') ?? '');
    });
    const own = parts.filter((part) => part && !/^Unnamed: \d+_level_\d+$/.test(part));
    return index?.[at] ? [index[at]] : [...new Set(own)];
  });
  return { names, height: levels.length + Number(index !== null) };
}

/** A quick test, since it is made of every row. */
export const mayBeHeader = ({ cells }: Row): boolean =>
  cells.length > 1 && !cells.some((cell) => cell.length > 80 || /^\s*[+-]?[\d.,]+\s*$/.test(cell));

/**
 * Whether a row among the data starts a new header. It must share names with an earlier one, or else have words where
 * the next row has numbers, and stand out in some other way. If it does not stand out, it may be either.
 * `width` is that of the present header.
 */
export function isNewHeader(
  row: Row,
  next: () => Row | undefined,
  { width, isOldName }: { width: number; isOldName: (name: string) => boolean },
  hints: HeaderHints,
): boolean | 'perhaps' {
  const cells = trimmed(row);
  const names = filled(cells);
  const shared = names.filter(isOldName);
  const sharesTwo = new Set(shared).size > 1 && !hasValues(names);
  if (cells[0] === '' && shared.length === names.length && cells.length === width)
    return !hints.holdsText || sharesTwo;
  if (hints.holdsText) return sharesTwo && shared.length > names.length / 2;
  if (sharesTwo) return true;
  if (names.length < 2 || hasRepeats(names) || names.some((name) => kindOfCell(name) !== 'word'))
    return false;
  const below = next()?.cells ?? [];
  const overNumbers = cells.filter((_, at) => isValue(below[at]?.trim()));
  if (below.length !== cells.length || overNumbers.length === 0 || !overNumbers.every(Boolean)) return false;
  if (shared.length > 0 || cells.length !== width || row.followsBlank) return true;
  // A run that failed may have words for its numbers, but it still has its label.
  if (overNumbers.some((name) => isName(name, hints))) return true;
  if (OUTCOME.test(overNumbers.join())) return false;
  const looksNamed =
    overNumbers.length === width || CORNER.test(cells[0]) || overNumbers.some((name) => /[_([]/.test(name));
  return looksNamed || (overNumbers.length > 1 && 'perhaps');
}
