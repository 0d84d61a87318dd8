/** Tensors as a tree, by the dots in their names. */
import { compareNaturally } from '../../../../core/system/natural-order.ts';
import type { TensorRow } from '../../../../core/weights/analysis/inspect.ts';

export interface TreeRow {
  /** A tensor's name, or a group's prefix with its dot. */
  key: string;
  label: string;
  depth: number;
  /** Of values, in all that lies below. */
  count: number;
  /** Its place among the model's tensors; null for a group. */
  index: number | null;
}

interface Branch {
  count: number;
  groups: Map<string, Branch>;
  leaves: [label: string, index: number][];
}

const MAX_DEPTH = 12;
const newBranch = (): Branch => ({ count: 0, groups: new Map(), leaves: [] });

/** Every row, for the tensors whose name or type holds each word of `search`. A group of one is joined to its member. */
export function treeOf(tensors: TensorRow[], search: string): TreeRow[] {
  const words = search.toLowerCase().split(/\s+/);
  const root = newBranch();
  tensors.forEach(({ name, dtype, count }, index) => {
    const text = `${name} ${dtype}`.toLowerCase();
    if (!words.every((word) => text.includes(word))) return;
    const parts = name.split('.');
    let branch = root;
    for (const part of parts.splice(0, Math.min(parts.length - 1, MAX_DEPTH))) {
      if (!branch.groups.has(part)) branch.groups.set(part, newBranch());
      branch = branch.groups.get(part) as Branch;
      branch.count += count;
    }
    branch.leaves.push([parts.join('.'), index]);
  });

  const rows: TreeRow[] = [];
  function list({ groups, leaves }: Branch, prefix: string, joined: string, depth: number): void {
    for (const [label, index] of leaves.sort(([a], [b]) => compareNaturally(a, b)))
      rows.push({
        key: tensors[index].name,
        label: joined + label,
        depth,
        count: tensors[index].count,
        index,
      });
    for (const [part, group] of [...groups].sort(([a], [b]) => compareNaturally(a, b))) {
      const key = `${prefix}${part}.`;
      if (group.groups.size + group.leaves.length === 1) list(group, key, `${joined}${part}.`, depth);
      else {
        rows.push({ key, label: joined + part, depth, count: group.count, index: null });
        list(group, key, '', depth + 1);
      }
    }
  }
  list(root, '', '', 0);
  return rows;
}

/** Without what lies in closed groups. */
export function unfolded(rows: TreeRow[], isClosed: (key: string) => boolean): TreeRow[] {
  let hiddenBelow = Infinity;
  return rows.filter(({ key, depth, index }) => {
    if (depth > hiddenBelow) return false;
    hiddenBelow = index === null && isClosed(key) ? depth : Infinity;
    return true;
  });
}

export const shapeOf = ({ shape }: TensorRow): string => shape.join(' × ') || 'scalar';

/** The one to show before the user has chosen. */
export const firstMatrix = (tensors: TensorRow[]): TensorRow | undefined =>
  tensors.find(({ shape, count }) => shape.length === 2 && count > 0) ?? tensors.at(0);
