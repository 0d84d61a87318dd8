/** Whether this Linux machine's C library can load a runtime. */
import { glibcObstacle } from '../../system/glibc.ts';

interface Report {
  header: { glibcVersionRuntime?: string };
  sharedObjects: string[];
}

let report: Report | undefined;

/** Completes a sentence about the machine. It asks Node, since the PATH may have no tools. */
export function ownLibcObstacle(): string | null {
  // Else the report looks up the name of every open socket's peer.
  report ??= Object.assign(process.report, { excludeNetwork: true }).getReport() as Report;
  if (report.sharedObjects.some((file) => /\b(ld-|libc\.)musl-/.test(file)))
    return "has musl, and Anneal's runtimes need glibc";
  return glibcObstacle(report.header.glibcVersionRuntime ?? null);
}
