/** Who may talk to `anneal serve`: only a page that has the token, under a loopback name, from that same origin. */
import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

// Any port: through an ssh tunnel the browser's differs from ours. The name is what defeats DNS rebinding.
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/;

function isToken(given: string | null, token: string): boolean {
  const [a, b] = [Buffer.from(given ?? ''), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}

export interface Refused {
  status: number;
  reason: string;
}
export type Admission = { path: string; query: URLSearchParams } | Refused;

/**
 * The token comes as `?token=` or as the first segment of the path. It is never a cookie, which a browser
 * would also send to every other user's server on this machine.
 */
export function admit(target: string, { host = '', origin }: IncomingHttpHeaders, token: string): Admission {
  if (!LOOPBACK_HOST.test(host))
    return { status: 403, reason: 'Anneal answers only under a loopback address.' };
  if (origin !== undefined && origin !== `http://${host}`)
    return { status: 403, reason: 'Anneal answers only its own page.' };
  const url = URL.parse(`http://localhost${target}`);
  const first = url?.pathname.split('/')[1] ?? '';
  if (url && isToken(first, token))
    return { path: url.pathname.slice(first.length + 1) || '/', query: url.searchParams };
  if (url && isToken(url.searchParams.get('token'), token))
    return { path: url.pathname, query: url.searchParams };
  return {
    status: 401,
    reason:
      'This address has no valid token. Each start of `anneal serve` makes a new one, so open the whole address that it printed last. Runs go on meanwhile.',
  };
}
