/** Asks Hugging Face, or the mirror that `HF_ENDPOINT` names, about the files of one commit of a model or a data set. */
import { z } from 'zod';
import type { Download } from '../system/download.ts';
import { AnnealError, cancellation, refusal } from '../system/errors.ts';
import { request } from '../system/network.ts';
import {
  downloadFailed,
  isTransient,
  networkSetback,
  statusSetback,
  waitToRetry,
  type RetryOptions,
} from '../system/retry.ts';
import type { HubName } from './names.ts';
import { accessToken } from './token.ts';

const TIMEOUT_MS = 30_000;
const MAX_REDIRECTS = 5;
/** Each has up to 1,000 files. */
const MAX_LISTING_PAGES = 200;

const listingSchema = z.array(z.object({ type: z.string(), path: z.string(), size: z.number().default(0) }));
const revisionSchema = z.object({ sha: z.string().regex(/^[0-9a-f]+$/), cardData: z.unknown().optional() });

export interface ListedFile {
  path: string;
  size: number;
}

export type Repository = ReturnType<typeof openRepository>;

export function openRepository(
  { repository, revision, isDataset }: HubName,
  { signal, onWait }: Required<RetryOptions>,
) {
  const [noun, missing] = isDataset ? ['data set', 'no-such-dataset'] : ['model', 'no-such-model'];
  const endpoint = (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
  const token = accessToken();
  /** `fetch` drops this when a download is redirected to another host. */
  const authorization: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  /** The first answer fixes it, so that the files belong together although the branch moves. */
  let commit: string | undefined;
  const pathOf = (...parts: string[]) => [commit ?? revision, ...parts].map(encodeURIComponent).join('/');
  const urlOf = (file: string) =>
    `${endpoint}/${isDataset ? 'datasets/' : ''}${repository}/resolve/${pathOf(...file.split('/'))}`;
  const api = `${endpoint}/api/${isDataset ? 'datasets' : 'models'}/${repository}`;

  /** An answer's body is read here, so that one that breaks off is asked for again. */
  async function ask(url: string, method: 'HEAD' | 'GET'): Promise<Response & { content: string }> {
    for (let failures = 1; ; failures++) {
      const answer = await request(url, {
        method,
        redirect: method === 'HEAD' ? 'manual' : 'follow',
        headers: { ...authorization, 'accept-encoding': 'identity' },
        signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
      })
        .then(async (response) => Object.assign(response, { content: await response.text() }))
        .catch((error: Error) =>
          error instanceof AnnealError ? Promise.reject(error) : networkSetback(error),
        );
      if (signal.aborted) throw cancellation();
      if ('status' in answer && !isTransient(answer.status)) return answer;
      await waitToRetry(url, 'status' in answer ? statusSetback(answer) : answer, failures, {
        signal,
        onWait,
      });
    }
  }

  /** Follows a renamed model. It does not follow a large file to its store, as the redirect itself describes that. */
  async function head(url: string, redirects = 0): Promise<Response> {
    const response = await ask(url, 'HEAD');
    const next = new URL(response.headers.get('location') ?? url, url);
    const follows = next.href !== url && next.origin === new URL(url).origin && redirects < MAX_REDIRECTS;
    return follows && !response.headers.has('x-linked-size') ? head(next.href, redirects + 1) : response;
  }

  function checkAccess({ status, headers }: Response): void {
    const code = headers.get('x-error-code');
    const tokenHint = 'set HF_TOKEN to an access token that may read it';
    if (code === 'RevisionNotFound')
      throw refusal(
        isDataset ? 'no-such-revision' : missing,
        `${repository} has no revision "${revision}".`,
        'Check its branches and tags.',
      );
    if (code === 'GatedRepo')
      throw refusal('gated-model', `${repository} is gated.`, `Accept its terms, and ${tokenHint}.`);
    if (status === 403)
      throw refusal(
        'gated-model',
        `${endpoint} refuses access to ${repository} (HTTP 403).`,
        `A mirror or a proxy may not allow it. If it is gated, accept its terms, and ${tokenHint}.`,
      );
    if (code !== 'RepoNotFound' && status !== 401) return;
    const message = `${endpoint} has no ${noun} ${repository}, or it is private.`;
    throw refusal(missing, message, `Check the name. For a private ${noun}, ${tokenHint}.`);
  }

  async function query<T>(url: string, schema: z.ZodType<T>): Promise<{ value: T; next?: string }> {
    const response = await ask(url, 'GET');
    checkAccess(response);
    if (response.status === 404)
      throw refusal(missing, `${endpoint} has no ${noun} ${repository}.`, 'Check the name.');
    if (!response.ok) throw downloadFailed(url, statusSetback(response).reason);
    try {
      const next = /<([^>]+)>;\s*rel="next"/.exec(response.headers.get('link') ?? '')?.[1];
      // Only its query is taken, so that the token goes nowhere else, and a mirror is not left.
      return { value: schema.parse(JSON.parse(response.content)), next: next && new URL(next, url).search };
    } catch {
      throw downloadFailed(url, "the answer is not what Hugging Face's API gives");
    }
  }

  /** The commit, and the fields at the top of its README. */
  async function describe(): Promise<{ commit: string; card: unknown }> {
    const { value } = await query(`${api}/revision/${pathOf()}`, revisionSchema);
    return { commit: (commit = value.sha), card: value.cardData };
  }

  /** Every file in a folder and below it, or with '' in the whole repository. */
  async function list(folder: string): Promise<ListedFile[]> {
    const url = `${api}/tree/${pathOf(...folder.split('/').filter(Boolean))}`;
    const files: ListedFile[] = [];
    for (let page = 0, search: string | undefined = '?recursive=true'; search; page++) {
      if (page === MAX_LISTING_PAGES)
        throw refusal(
          'dataset-too-large',
          `${repository} has more than ${files.length} files, which is too many to list.`,
          'Choose a part of it with {setting:subset}.',
        );
      const answer: { value: z.infer<typeof listingSchema>; next?: string } = await query(
        url + search,
        listingSchema,
      );
      files.push(
        ...answer.value.filter(({ type }) => type === 'file').map(({ path, size }) => ({ path, size })),
      );
      search = answer.next;
    }
    return files;
  }

  /** Null if there is no such file. */
  async function find(file: string): Promise<Download | null> {
    const response = await head(urlOf(file));
    const { status, headers } = response;
    checkAccess(response);
    if (status === 404) return null;
    if (status >= 400) throw downloadFailed(urlOf(file), statusSetback(response).reason);
    commit ??= headers.get('x-repo-commit') ?? undefined;
    const size = headers.get('x-linked-size') ?? (status === 200 ? headers.get('content-length') : null);
    // A large file's tag is its SHA-256.
    const linked = headers.get('x-linked-etag');
    return {
      url: urlOf(file),
      headers: authorization,
      bytes: size && /^\d+$/.test(size) ? Number(size) : undefined,
      sha256: /\b[0-9a-f]{64}\b/.exec(linked ?? '')?.[0],
      version: linked ?? headers.get('etag') ?? commit,
    };
  }

  return { describe, list, find };
}
