/** Turns what was dropped into paths on the host: its own paths in Electron, and an upload's in a browser. */
import type { CallContext } from '../../core/rpc/protocol.ts';
import { AnnealError, failure, type Problem } from '../../core/system/errors.ts';
import { desktop, serverPath } from './api.ts';

export interface Dropped {
  file: File;
  entry: FileSystemEntry | null;
}

interface Upload {
  file: File;
  path: string;
}

/** A drop's content can be taken only while its event is being handled. */
export function takeDrop(transfer: DataTransfer): Dropped[] {
  return [...transfer.items].flatMap((item) => {
    const file = item.getAsFile();
    return file ? { file, entry: item.webkitGetAsEntry() } : [];
  });
}

async function filesUnder(entry: FileSystemEntry): Promise<Upload[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Upload[][] = [];
  // The reader gives a page at a time, and an empty one at the end. Hidden files would be skipped anyway.
  for (
    let page;
    (page = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject)))
      .length;
  ) {
    for (const child of page) if (!child.name.startsWith('.')) found.push(await filesUnder(child));
  }
  return found.flat();
}

/** Not `fetch`, which reports no progress of an upload. */
function send(
  drop: string,
  { file, path }: Upload,
  signal: AbortSignal,
  onSent: (bytes: number) => void,
): Promise<string> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open('PUT', `${serverPath}/upload?${new URLSearchParams({ drop, path })}`);
    request.responseType = 'json';
    request.upload.onprogress = (event) => onSent(event.loaded);
    request.onloadend = () => {
      signal.removeEventListener('abort', abort);
      const answer = request.response as { path?: string; problem?: Problem } | null;
      if (answer?.path) resolve(answer.path);
      else if (answer?.problem) reject(new AnnealError(answer.problem));
      else
        reject(
          failure(
            'upload-failed',
            `${path} could not be copied to the workspace.`,
            'Check that Anneal is running and its disk has room.',
          ),
        );
    };
    signal.addEventListener('abort', abort);
    request.send(file);
  });
}

async function uploadAll(dropped: Dropped[], { signal, emit }: CallContext<number>): Promise<string[]> {
  const lists = dropped.map(async ({ file, entry }) =>
    entry?.isDirectory ? filesUnder(entry) : [{ file, path: file.name }],
  );
  const items = await Promise.all(lists);
  const newDrop = () => crypto.randomUUID().slice(0, 8);
  const [shared, names] = [newDrop(), new Set<string>()];
  const uploads = items.flatMap((files, at) => {
    // Two items of one name, from different folders, would overwrite each other's files.
    const { name } = dropped[at].file;
    const drop = names.has(name) ? newDrop() : shared;
    names.add(name);
    return files.map((upload) => ({ ...upload, drop }));
  });
  const total = uploads.reduce((sum, { file }) => sum + file.size, 1);
  const paths: string[] = [];
  let done = 0;
  for (const upload of uploads) {
    signal.throwIfAborted();
    paths.push(await send(upload.drop, upload, signal, (bytes) => emit((done + bytes) / total)));
    done += upload.file.size;
  }
  return paths;
}

/** Reports the share of the bytes that has been sent. */
export async function pathsOf(dropped: Dropped[], context: CallContext<number>): Promise<string[]> {
  const bridge = desktop;
  const paths = bridge
    ? dropped.map(({ file }) => bridge.pathOf(file)).filter(Boolean)
    : await uploadAll(dropped, context);
  if (paths.length > 0) return [...new Set(paths)];
  throw failure(
    'empty-drop',
    'There are no files in what was dropped.',
    'Drop text files, a folder of them, or a checkpoint.',
  );
}

/** The files and folders as they were dropped. An upload lists a folder's files, each under `uploads/DROP/FOLDER`. */
export function droppedItems(paths: string[]): string[] {
  const itemOf = (path: string) => /^.*?[\\/]uploads[\\/][0-9a-f]{8}[\\/][^\\/]+/.exec(path)?.[0] ?? path;
  return desktop ? paths : [...new Set(paths.map(itemOf))];
}
