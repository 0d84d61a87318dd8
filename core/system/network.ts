/** `fetch` on a company's or a university's network: through its proxy, and with the certificates that it has installed. */
import net from 'node:net';
import tls from 'node:tls';
import type { Dispatcher } from 'undici';
import { errorCode, refusal } from './errors.ts';
import { readTextIfPresent } from './files.ts';

type Environment = Record<string, string | undefined>;
/** Answers as a PAC file does, such as "PROXY gate:3128; DIRECT". */
type SystemProxy = (url: string) => Promise<string>;

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const PAC_SCHEMES: Partial<Record<string, string>> = { PROXY: 'http', HTTPS: 'https', SOCKS5: 'socks5' };
const UNKNOWN_ISSUER =
  /^(SELF_SIGNED_CERT_IN_CHAIN|DEPTH_ZERO_SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF))/;

let systemProxy: SystemProxy | undefined;

/** For a host that can read the system's settings. The variables come before them. */
export function useSystemProxy(resolve: SystemProxy): void {
  systemProxy = resolve;
}

/** Whether `entry` is that address, or a range of addresses that has it, such as 10.0.0.0/8. */
function coversAddress(entry: string, address: string): boolean {
  const [start, bits] = entry.replace(/[[\]]/g, '').split('/');
  const version = net.isIP(address);
  const [family, most] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = bits ? Number(bits) : most;
  if (!version || net.isIP(start) !== version || !Number.isInteger(prefix) || prefix < 0 || prefix > most)
    return false;
  const range = new net.BlockList();
  range.addSubnet(start, prefix, family);
  return range.check(address, family);
}

/** An entry of NO_PROXY is a host with its subdomains, perhaps with a port; or addresses; or `*`. */
function isExempt({ hostname, port, protocol }: URL, list: string): boolean {
  const address = `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
  const entries = list.toLowerCase().match(/[^\s,]+/g) ?? [];
  return entries.some((entry) => {
    const suffix = `.${entry.replace(/^\*?\./, '')}`;
    const isNamed = [hostname, address].some((name) => `.${name}`.endsWith(suffix));
    return entry === '*' || isNamed || coversAddress(entry, hostname.replace(/[[\]]/g, ''));
  });
}

function parseProxy(value: string, origin: string): URL {
  // curl takes these forms, and GNOME writes socks://. Names are always looked up by the proxy.
  const text = (value.includes('://') ? value : `http://${value}`).replace(/^socks(5h)?:/, 'socks5:');
  if (URL.canParse(text) && /^(https?|socks5):\/\/./i.test(text) && !/%(?![\da-f]{2})/i.test(text))
    return new URL(text);
  // The value may hold a password.
  const hint =
    'Give it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT. In a password, write % as %25.';
  throw refusal('bad-proxy', `${origin} is not the address of a proxy that Anneal can use.`, hint);
}

/** Null for a direct connection. */
export async function proxyFor(url: URL, environment: Environment = process.env): Promise<URL | null> {
  if (LOOPBACK.test(url.hostname) || isExempt(url, environment.no_proxy || environment.NO_PROXY || ''))
    return null;
  const names = [`${url.protocol.slice(0, -1)}_proxy`, 'all_proxy'].flatMap((name) => [
    name,
    name.toUpperCase(),
  ]);
  for (const name of names) {
    const value = environment[name]?.trim();
    // Other programs may be meant by an ALL_PROXY of a kind that Anneal lacks.
    if (value && !(/^all/i.test(name) && /^socks4/i.test(value))) return parseProxy(value, name);
  }
  const [kind, address] = ((await systemProxy?.(url.href).catch(() => '')) ?? '').split(/[ ;]+/);
  const scheme = PAC_SCHEMES[kind];
  return scheme ? parseProxy(`${scheme}://${address}`, "The system's proxy setting") : null;
}

let hasLocalCertificates = false;

/** Reading the system's store can take a second, so it waits for a need. False if there is nothing new to try. */
function trustLocalCertificates(): boolean {
  // Node has these from 22.19 on.
  const { getCACertificates, setDefaultCACertificates } = tls as {
    getCACertificates?: (store: 'default' | 'system') => string[];
    setDefaultCACertificates?: (certificates: string[]) => void;
  };
  if (hasLocalCertificates || !getCACertificates || !setDefaultCACertificates) return false;
  hasLocalCertificates = true;
  // Node reads this only at its start, when an app has not yet asked the login shell for it.
  const extra = readTextIfPresent(process.env.NODE_EXTRA_CA_CERTS ?? '') ?? '';
  const added = extra.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  setDefaultCACertificates([...getCACertificates('default'), ...getCACertificates('system'), ...added]);
  return true;
}

type Options = Pick<RequestInit, 'method' | 'redirect' | 'signal'> & { headers?: Record<string, string> };

const agents = new Map<string, Dispatcher>();

async function through(proxy: URL, url: string, options: Options): Promise<Response> {
  // Node's own `fetch` knows proxies only from version 24 on, and only if told so at its start.
  const undici = await import('undici');
  const dispatcher = agents.get(proxy.href) ?? new undici.ProxyAgent({ uri: proxy.href, proxyTunnel: false });
  agents.set(proxy.href, dispatcher);
  const response: unknown = await undici.fetch(url, { ...options, dispatcher }).catch((error: Error) => {
    let root = error;
    while (root.cause instanceof Error) root = root.cause;
    const cause = new Error(`${root.message} (through the proxy ${proxy.host})`);
    throw new TypeError('fetch failed', { cause: Object.assign(cause, { code: errorCode(root) }) });
  });
  // Its type differs from the DOM's, against which the window's check reads this file.
  return response as Response;
}

/** A redirect that is followed takes the way of the first address. */
export async function request(url: string, options: Options): Promise<Response> {
  const proxy = URL.canParse(url) ? await proxyFor(new URL(url)) : null;
  const send = () => (proxy ? through(proxy, url, options) : fetch(url, options));
  return send().catch((error: Error) =>
    UNKNOWN_ISSUER.test(errorCode(error.cause) ?? '') && trustLocalCertificates()
      ? send()
      : Promise.reject(error),
  );
}
