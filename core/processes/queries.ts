/** The entry point of the sidecar that runs queries on benchmark tables. */
import { queryContract } from '../api/sidecars/benchmarks.ts';
import { comparison } from '../benchmarks/query/comparison.ts';
import * as results from '../benchmarks/query/results.ts';
import { withTable, type Session } from '../benchmarks/query/session.ts';
import { dispatcher } from '../rpc/server.ts';
import { serveHost } from './serve-host.ts';

const onTable =
  <Input, Result>(work: (session: Session, input: Input) => Promise<Result>) =>
  (input: Input & { table: string }, { signal }: { signal: AbortSignal }) =>
    withTable(input.table, signal, (session) => work(session, input));

serveHost(
  dispatcher(queryContract, {
    page: onTable(results.readPage),
    filled: onTable(results.filledColumns),
    choices: onTable(results.commonValues),
    summary: onTable(results.firstRows),
    comparison: onTable(comparison),
    sql: onTable(results.firstRows),
    source: onTable(results.sourceFileDetails),
    export: (input, { signal }) =>
      withTable(input.what.table, signal, (session) => results.exportRows(session, input), input.file),
  }),
);
