/** Writes a time as a short date and clock time, in the user's locale. */
const format = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
});

const withYear = new Intl.DateTimeFormat(undefined, { year: 'numeric', month: 'short', day: 'numeric' });

/** In another year, the year takes the place of the clock time. */
export function formatTime(time: string): string {
  const date = new Date(Date.parse(time) || 0);
  return (date.getFullYear() === new Date().getFullYear() ? format : withYear).format(date);
}
