/** Decides which pages, links and permissions the desktop app trusts. */

export const SCHEME = 'anneal';
const HOST = 'app';
export const APP_URL = `${SCHEME}://${HOST}/`;

/** By protocol and host: to Node, the origin of every custom scheme is "null". */
export function isAppUrl(url: string): boolean {
  const parsed = URL.parse(url);
  return parsed?.protocol === `${SCHEME}:` && parsed.host === HOST;
}

/** Only our own page, in the window's main frame. A frame that is gone is null. */
export function isTrustedSender<Frame extends { url: string }>(
  sender: Frame | null,
  mainFrame: Frame,
): boolean {
  return sender !== null && sender === mainFrame && isAppUrl(sender.url);
}

export function mayOpenExternally(url: string): boolean {
  return URL.parse(url)?.protocol === 'https:';
}

/** The page copies commands and samples to the clipboard, says when a job ends, and needs nothing else. */
export function isPermitted(permission: string): boolean {
  return ['clipboard-sanitized-write', 'notifications'].includes(permission);
}
