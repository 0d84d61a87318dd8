/**
 * A double click means one control. Its first click may put another under the pointer, such as Resume in the place of
 * Stop, or a dialog's Delete, and the second must not press that.
 */
export function keepDoubleClicksOnOneControl(): void {
  let first: Element | null = null;
  const onClick = (event: MouseEvent) => {
    const control = (event.target as Element).closest('button, a');
    if (event.detail <= 1) first = control;
    else if (control && control !== first) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  addEventListener('click', onClick, { capture: true });
}
