const callbacks = new WeakMap<EventTarget, Set<() => void>>();

function dispatch(this: EventTarget): void {
  for (const callback of callbacks.get(this) ?? []) callback();
}

/**
 * Calls back on abort, until the returned function is called. All callbacks of a signal share one
 * listener, since Node warns of a leak when many calls each add their own.
 */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  const ofSignal = callbacks.get(signal) ?? new Set();
  callbacks.set(signal, ofSignal.add(callback));
  if (ofSignal.size === 1) signal.addEventListener("abort", dispatch);
  return () => {
    ofSignal.delete(callback);
    if (ofSignal.size === 0) signal.removeEventListener("abort", dispatch);
  };
}
