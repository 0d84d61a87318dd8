/** The entry point of the sidecar that answers questions about benchmark tables. */
import { queryWork } from '../api/sidecars/benchmarks.ts';
import { comparison } from '../benchmarks/query/comparison.ts';
import {
  requireSelect,
  commonValues,
  exportQuery,
  filledColumns,
  queryForDisplay,
  readPage,
  sourceFileDetails,
} from '../benchmarks/query/results.ts';
import { withTable, type Session } from '../benchmarks/query/session.ts';
import { rowsStatement, summaryStatement } from '../benchmarks/query/statements.ts';
import { dispatcher } from '../rpc/server.ts';
import { serveHost } from './serve-host.ts';

const onTable =
  <Input extends { table: string }, Result>(work: (session: Session, input: Input) => Promise<Result>) =>
  (input: Input, { signal }: { signal: AbortSignal }) =>
    withTable(input.table, signal, (session) => work(session, input));

serveHost(
  dispatcher(queryWork, {
    page: onTable((session, input) => readPage(session, input, input.first, input.count)),
    filled: onTable(filledColumns),
    choices: onTable((session, input) => commonValues(session, input, input.column)),
    summary: onTable((session, input) => queryForDisplay(session, summaryStatement(input, session.record))),
    comparison: onTable((session, input) => comparison(session, input, input)),
    sql: onTable(async (session, { sql }) => queryForDisplay(session, await requireSelect(session, sql))),
    source: onTable((session, { label }) => sourceFileDetails(session, label)),
    export({ what, format, file }, { signal }) {
      async function write(session: Session) {
        const { record } = session;
        const sql =
          'sql' in what
            ? await requireSelect(session, what.sql)
            : 'metric' in what
              ? summaryStatement(what, record)
              : rowsStatement(what, record);
        return { rows: await exportQuery(session, sql, format, file) };
      }
      return withTable(what.table, signal, write, file);
    },
  }),
);
