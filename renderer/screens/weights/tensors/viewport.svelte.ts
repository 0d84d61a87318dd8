/** Which part of a tensor is in view. Pictures that share one pan and zoom together. */
import type { Region } from '../../../../core/weights/analysis/picture-layout.ts';

const MAX_PIXELS_PER_VALUE = 64;

const clamp = (value: number, least: number, most: number) => Math.max(least, Math.min(value, most));

export class Viewport {
  readonly columns: number;
  readonly rows: number;
  /** Of the canvas, in CSS pixels. */
  width = $state(0);
  height = $state(0);
  /** The cell under the pointer. */
  pointed = $state.raw<{ column: number; row: number }>();
  private pixelsPerValue = $state(0);
  private corner = $state.raw({ x: 0, y: 0 });

  constructor({ columns, rows }: { columns: number; rows: number }) {
    this.columns = columns;
    this.rows = rows;
  }

  get zoomed(): boolean {
    return this.pixelsPerValue > this.fitted;
  }

  /** The whole tensor fills the canvas, however thin it is. Zooming in makes the cells square first. */
  get region(): Region {
    const width = Math.min(this.columns, this.width / this.pixelsPerValue || Infinity);
    const height = Math.min(this.rows, this.height / this.pixelsPerValue || Infinity);
    const { x, y } = this.corner;
    return { x: clamp(x, 0, this.columns - width), y: clamp(y, 0, this.rows - height), width, height };
  }

  /** The whole values that cover the region. */
  get cover(): Region {
    const { x, y, width, height } = this.region;
    const [left, top] = [Math.floor(x), Math.floor(y)];
    return {
      x: left,
      y: top,
      width: Math.min(this.columns, Math.ceil(x + width)) - left,
      height: Math.min(this.rows, Math.ceil(y + height)) - top,
    };
  }

  /** Around a point of the canvas, which stays where it is. */
  zoom(factor: number, left = this.width / 2, top = this.height / 2): void {
    const { x, y } = this.placeAt(left, top);
    const wanted = Math.min(MAX_PIXELS_PER_VALUE, factor * Math.max(this.pixelsPerValue, this.fitted));
    this.pixelsPerValue = wanted > this.fitted ? wanted : 0;
    const { width, height } = this.region;
    this.corner = { x: x - (width * left) / this.width, y: y - (height * top) / this.height };
  }

  /** By pixels. */
  pan(right: number, down: number): void {
    this.corner = this.placeAt(right, down);
  }

  point(left: number, top: number): void {
    const { x, y } = this.placeAt(left, top);
    const [column, row] = [clamp(Math.floor(x), 0, this.columns - 1), clamp(Math.floor(y), 0, this.rows - 1)];
    if (column !== this.pointed?.column || row !== this.pointed.row) this.pointed = { column, row };
  }

  private get fitted(): number {
    return Math.min(this.width / this.columns, this.height / this.rows);
  }

  private placeAt(left: number, top: number): { x: number; y: number } {
    const { x, y, width, height } = this.region;
    return { x: x + (width * left) / this.width, y: y + (height * top) / this.height };
  }
}

/** An attachment: the wheel and + and − zoom, and dragging and the arrows pan. */
export function panAndZoom(viewport: Viewport) {
  return (element: HTMLElement) => {
    const controller = new AbortController();
    const on = <Type extends keyof HTMLElementEventMap>(
      type: Type,
      listener: (event: HTMLElementEventMap[Type]) => void,
    ) => element.addEventListener(type, listener, { signal: controller.signal, passive: false });
    const keys: Partial<Record<string, () => void>> = {
      '+': () => viewport.zoom(2),
      '=': () => viewport.zoom(2),
      '-': () => viewport.zoom(0.5),
      '0': () => viewport.zoom(0),
      ArrowLeft: () => viewport.pan(-48, 0),
      ArrowRight: () => viewport.pan(48, 0),
      ArrowUp: () => viewport.pan(0, -48),
      ArrowDown: () => viewport.pan(0, 48),
    };
    on('wheel', (event) => {
      event.preventDefault();
      viewport.zoom(2 ** clamp(-event.deltaY / 200, -1, 1), event.offsetX, event.offsetY);
    });
    on('dblclick', (event) => viewport.zoom(4, event.offsetX, event.offsetY));
    on('pointerdown', (event) => element.setPointerCapture(event.pointerId));
    on('pointermove', (event) => {
      if (element.hasPointerCapture(event.pointerId)) viewport.pan(-event.movementX, -event.movementY);
      viewport.point(event.offsetX, event.offsetY);
    });
    on('pointerleave', () => (viewport.pointed = undefined));
    on('keydown', (event) => {
      const act = keys[event.key];
      if (!act || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      act();
      viewport.point(viewport.width / 2, viewport.height / 2);
    });
    return () => controller.abort();
  };
}
