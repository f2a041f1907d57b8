/** Go's `url.QueryEscape`, which templates know as `urlquery`. */
export function queryEscaped(text: string): string {
  return new URLSearchParams({ '': text }).toString().slice(1).replaceAll('*', '%2A').replaceAll('%7E', '~');
}
