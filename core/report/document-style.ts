/** The style sheet of a report. Like its figures, it is dark on white whatever the reader's theme. */
import { GRID, INK, MUTED } from '../charts/svg.ts';

export const STYLE = `
* { box-sizing: border-box; }
body {
  max-width: 1000px; margin: 0 auto; padding: 48px 28px 72px;
  background: #fff; color: ${INK}; font: 15px/1.55 Inter, system-ui, Helvetica, Arial, sans-serif;
}
h1, p, caption, pre, nav { overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 28px; line-height: 1.2; letter-spacing: -0.015em; }
h2 { margin: 40px 0 12px; padding-top: 16px; border-top: 1px solid ${GRID}; font-size: 18px; break-after: avoid; }
p { max-width: 78ch; margin: 10px 0; }
header p { margin: 6px 0 0; color: ${MUTED}; }
nav { display: flex; flex-wrap: wrap; gap: 2px 18px; margin-top: 16px; font-size: 13px; }
a { color: #b4430c; text-underline-offset: 2px; }
.table { margin: 20px 0 8px; overflow-x: auto; }
table {
  min-width: 50%; border-bottom: 1.5px solid; border-collapse: collapse;
  font-size: 13px; font-variant-numeric: tabular-nums;
}
caption { padding-bottom: 6px; font-size: 14px; font-weight: 600; text-align: left; break-after: avoid; }
thead { border-top: 1.5px solid; border-bottom: 1px solid; }
tr { break-inside: avoid; }
tbody tr + tr { border-top: 1px solid ${GRID}; }
th, td { padding: 5px 10px; text-align: left; vertical-align: top; }
th { font-weight: 600; vertical-align: bottom; }
td { white-space: nowrap; }
td.long { min-width: 20ch; white-space: normal; overflow-wrap: anywhere; }
.right { text-align: right; }
.note { margin: 4px 0; color: ${MUTED}; font-size: 12.5px; }
figure { display: inline-block; width: 49%; margin: 16px 0 0; vertical-align: top; break-inside: avoid; }
svg { display: block; width: 100%; height: auto; }
pre { padding: 12px 14px; border-radius: 6px; background: #f4f4f1; white-space: pre-wrap; }
code { font: 12.5px/1.55 ui-monospace, 'SF Mono', 'Cascadia Mono', 'DejaVu Sans Mono', monospace; }
@media screen and (max-width: 760px) { figure { width: 100%; max-width: 520px; } }
@page { margin: 18mm 16mm; }
@media print {
  body { max-width: none; padding: 0; font-size: 10pt; }
  nav { display: none; }
  h2 { margin-top: 24px; }
  .table { overflow: visible; }
  table, code, .note { font-size: 8pt; }
  th, td { padding: 3px 6px; }
  td { white-space: normal; }
}
`;
