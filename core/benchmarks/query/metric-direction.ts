/** Guesses from a metric's name whether its lowest or its highest value is the best. */

const UNIT_OF_TIME = '(?:[mnuµ]?s|m?secs?|(?:milli|micro|nano)?seconds?|millis|minutes?|mins|hours?|hrs?)';
const words = (...patterns: string[]) => new RegExp(`(?:^|_)(?:${patterns.join('|')})(?:_|$)`);

const COUNTED =
  '(?:tok|token|item|doc|req|request|it|iter|step|sample|img|image|frame|op|byte|[kmgt]i?b|word|char|page|row|seq)s?';
/** Work for each unit of time, energy or money. */
const RATE = words(
  `per_(?:${UNIT_OF_TIME}|min|h|watt|w|joule|j|dollar|usd)`,
  // In step_s and iter_s, the s is a unit and no divisor.
  `(?!(?:step|iter|request|sample|frame|op|row)_)${COUNTED}_(?:s|secs?|second)`,
  '(?:querie|batche|example|sentence|sequence|prompt|embedding|inference|message|event|record)s_(?:s|secs?|second)',
  'efficiency|x_realtime',
  'throughput|goodput|bandwidth|speedup|speed|ts|[tqrfi]ps|[a-z]*flops|ops|accuracy|acc|mfu|free',
);
const COST = words(
  UNIT_OF_TIME,
  '[a-z]*time|duration|elapsed|wall|delay|wait|overhead|e2el|rtf',
  'ppl|perplexity|nll|bpb|bpc|(?:bits|nats)_per|[cw]er|mae|r?mse|(?:best|last)_val',
  'mem|rss|[kmgt]i?b|bytes|watts?|joules?|energy|temp|temperature|cost|price|usd|failed|failures',
);
const COST_ANYWHERE = /latenc|ttft|tpot|(?<!t)itl|loss|error|vram|memory|power/;

export function isLowerBetter(metric: string): boolean {
  const name = metric
    .replace(/([a-z\d]{2})([A-Z][a-z])/g, '$1_$2')
    .toLowerCase()
    .replaceAll('/', '_per_')
    .replace(/[^a-zµ\d]+/g, '_');
  return !RATE.test(name) && (COST.test(name) || COST_ANYWHERE.test(name));
}
