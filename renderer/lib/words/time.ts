/** Writes a time as a short date and clock time, in the user's locale. */
const format = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
});

export const formatTime = (time: string): string => format.format(Date.parse(time) || 0);
