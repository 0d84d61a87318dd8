/**
 * Reads one column of a Parquet file. hyparquet decodes the pages; its own walk over a file is asynchronous and holds
 * whole row groups, which may be gigabytes.
 */
import { parquetMetadata, parquetSchema } from 'hyparquet';
import type { ColumnMetaData, DecodedArray, FileMetaData, RowGroup, SchemaTree } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { assembleColumn } from 'hyparquet/src/assemble.js';
import { parquetHeader, readColumn, readPage } from 'hyparquet/src/column.js';
import { convert, DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { getSchemaPath, isFlatColumn, isListLike } from 'hyparquet/src/schema.js';
import { AnnealError, errorCode, refusal } from '../../system/errors.ts';
import { readSlice, statIfPresent } from '../../system/files.ts';

const MAGIC = 'PAR1';
/** A page's header may hold its least and its greatest value. */
const MAX_HEADER_BYTES = 1 << 20;
const REMEDY = 'Download or copy it again.';

const readerAt = (file: string, position: number, length: number) => {
  const { buffer, byteLength } = readSlice(file, position, length);
  return { view: new DataView(buffer, 0, byteLength), offset: 0 };
};

function explained(file: string, error: unknown): unknown {
  if (error instanceof AnnealError || /^E[A-Z]+$/.test(errorCode(error) ?? '')) return error;
  return refusal('damaged-archive', `${file} cannot be read: ${(error as Error).message}.`, REMEDY);
}

function readFooter(file: string): FileMetaData {
  const size = statIfPresent(file)?.size ?? 0;
  const end = readSlice(file, Math.max(0, size - 8), 8);
  if (readSlice(file, 0, 4).toString() !== MAGIC)
    throw refusal('damaged-archive', `${file} is not a Parquet file.`, REMEDY);
  const length = end.toString('latin1', 4) === MAGIC ? end.readUInt32LE() + 8 : Infinity;
  if (length > size)
    throw refusal('damaged-archive', `${file} is cut off: the end of a Parquet file is missing.`, REMEDY);
  try {
    return parquetMetadata(readSlice(file, size - length, length).buffer as ArrayBuffer);
  } catch (error) {
    throw explained(file, error);
  }
}

/** `isItem` for the levels that Parquet puts between a list and its items, which have no name in a record. */
function stringPaths(node: SchemaTree, above: string[], isItem = false): string[] {
  const { name, type, converted_type, logical_type } = node.element;
  const names = isItem ? above : [...above, name];
  if (isListLike(node)) return stringPaths(node.children[0].children.at(0) ?? node.children[0], names, true);
  if (node.children.length > 0) return node.children.flatMap((child) => stringPaths(child, names));
  // Old writers do not mark a column as text. Deeper down, unmarked bytes are pictures and sound.
  const isText = converted_type === 'UTF8' || logical_type?.type === 'STRING' || names.length === 1;
  return type === 'BYTE_ARRAY' && isText ? [names.join('.')] : [];
}

/** The dotted paths to the file's strings, as `valuesAt` takes them. */
export function parquetTextPaths(file: string): string[] {
  return parquetSchema(readFooter(file)).children.flatMap((column) => stringPaths(column, []));
}

function chunkOf({ schema }: FileMetaData, chunk: ColumnMetaData) {
  const { path_in_schema: pathInSchema, type, codec } = chunk;
  const schemaPath = getSchemaPath(schema, pathInSchema);
  const { element } = schemaPath[schemaPath.length - 1];
  return {
    start: Number(chunk.dictionary_page_offset || chunk.data_page_offset),
    bytes: Number(chunk.total_compressed_size),
    decoder: { pathInSchema, type, codec, schemaPath, element, compressors, parsers: DEFAULT_PARSERS },
  };
}
type Chunk = ReturnType<typeof chunkOf>;

function* flatPages(file: string, { start, bytes, decoder }: Chunk, rows: number): Generator<DecodedArray> {
  let dictionary: DecodedArray | undefined;
  for (let position = start, left = rows; left > 0;) {
    const before = readerAt(file, position, Math.min(MAX_HEADER_BYTES, start + bytes - position));
    const header = parquetHeader(before);
    const page = readerAt(file, position + before.offset, header.compressed_page_size);
    position += before.offset + header.compressed_page_size;
    const { data = [] } = readPage(page, header, decoder, dictionary, 0);
    if (header.type === 'DICTIONARY_PAGE') dictionary = convert(data, decoder);
    else {
      left -= data.length;
      yield data;
    }
  }
}

/** Lists and records are put together from several chunks, so those of a whole row group are read at once. */
function nestedRows(file: string, chunks: Chunk[], rows: number): unknown[] {
  const all = { groupStart: 0, selectStart: 0, selectEnd: rows, groupRows: rows };
  const leaves = new Map(
    chunks.map(({ start, bytes, decoder }) => [
      decoder.pathInSchema.join('.'),
      readColumn(readerAt(file, start, bytes), all, decoder),
    ]),
  );
  return assembleColumn(chunks[0].decoder.schemaPath[1], leaves, DEFAULT_PARSERS, 0, rows);
}

function pagesOf(file: string, footer: FileMetaData, group: RowGroup, column: string) {
  const rows = Number(group.num_rows);
  const chunks = group.columns.flatMap(({ meta_data: chunk }) =>
    chunk?.path_in_schema[0] === column ? chunkOf(footer, chunk) : [],
  );
  return isFlatColumn(chunks[0].decoder.schemaPath)
    ? flatPages(file, chunks[0], rows)
    : [nestedRows(file, chunks, rows)];
}

/** Each row, with only the column that the dotted path `field` begins with. `onBytes` counts a row's share of the file. */
export function* readParquet(
  file: string,
  field: string,
  onBytes?: (count: number) => void,
): Generator<Record<string, unknown>> {
  const footer = readFooter(file);
  const names = parquetSchema(footer).children.map(({ element }) => element.name);
  const column = names.find((name) => name === field) ?? names.find((name) => field.startsWith(`${name}.`));
  if (column === undefined) return;
  const bytesPerRow = (statIfPresent(file)?.size ?? 0) / Number(footer.num_rows);
  try {
    for (const group of footer.row_groups.filter(({ num_rows }) => num_rows > 0))
      for (const page of pagesOf(file, footer, group, column))
        for (const value of page as Iterable<unknown>) {
          onBytes?.(bytesPerRow);
          yield { [column]: value };
        }
  } catch (error) {
    throw explained(file, error);
  }
}
