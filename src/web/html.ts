import { createHash } from 'node:crypto';
import { script, styles } from 'tideway:page';
import type { PageData } from './data/page-data.ts';

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** Returns a Content-Security-Policy under which only the page's own code runs, and a report makes no request. */
function policyFor(data: PageData): string {
  const own = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(styles)}; img-src data:`;
  return `${own}; base-uri 'none'; form-action 'none'${'live' in data ? "; connect-src 'self'" : ''}`;
}

/** Returns the whole page. Users' text appears only in the JSON, where `<` is escaped. */
export function pageHtml(data: PageData): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policyFor(data)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>Tideway</title>
<link rel="icon" href="data:,">
<style>${styles}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<div id="page"></div>
<script type="application/json" id="data">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>
<script>${script}</script>
</body>
</html>
`;
}
