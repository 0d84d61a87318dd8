/** Puts users' text into SQL as text. */

export const sqlName = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const sqlText = (text: string): string => `'${text.replaceAll("'", "''").replaceAll('\0', '')}'`;

/** DuckDB would otherwise fetch an extension from the network when a query names one. */
export const OFFLINE = { autoinstall_known_extensions: 'false', autoload_known_extensions: 'false' };
