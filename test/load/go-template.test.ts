import { expect, test } from 'vitest';
import { renderGoTemplate } from '../../src/load/go-template/evaluate.ts';
import { loadWhole, repository } from './repository.ts';

const DATA = {
  name: 'My_App',
  list: ['b', 'a', 'b'],
  map: { z: 1, a: { deep: 'yes' } },
  off: false,
  empty: '',
  path: 'a/b/c.yaml',
};

const TEMPLATES = [
  'a {{- " b " -}} c {{/* gone */}} {{- /* too */ -}} d {{ `}}` }} {{ "\\"\\n" }} {{ -3 }} {{ 1.5 }}',
  '{{ .list }} {{ .map }} {{ $.map.a.deep }} {{ (.map).a.deep }} {{ (index .map "a").deep }} {{ index .list 1 }}',
  '{{ if .off }}1{{ else if .empty }}2{{ else }}3{{ end }}{{ with .map.a }}{{ .deep }}{{ $.name }}{{ end }}{{ with .none }}x{{ else }}y{{ end }}',
  '{{ range $k, $v := .map }}{{ $k }}={{ $v }};{{ end }}{{ range $v := .list }}{{ $v }}{{ . }}{{ end }}{{ range .none }}x{{ else }}none{{ end }}',
  '{{ range $i, $v := .list }}{{ if eq $i 0 }}{{ continue }}{{ end }}{{ $v }}{{ break }}{{ end }}',
  '{{ $x := 1 }}{{ if true }}{{ $x = 2 }}{{ $x := 3 }}{{ end }}{{ $x }}{{ if $y := .name }}{{ $y }}{{ end }}',
  '{{ and .name .off }} {{ or .empty "x" }} {{ or true (fail "no") }} {{ not .list }} {{ eq .name "a" "My_App" }} {{ lt 1 2 }} {{ ge "a" "b" }}',
  '{{ printf "%s-%03d-%q-%v-%-3s|%.2f%%" .name 7 "q" .off "a" 1.0 }} {{ print 1 2 "a" 3 }} {{ len .list }} {{ slice .list 1 2 }}',
  '{{ .name | lower | replace "_" "-" | trunc 4 | trimSuffix "a" | quote }} {{ trunc -2 .name }} {{ substr 1 3 .name }} {{ trimAll "Mp" .name }}',
  '{{ title "one two" }} {{ kebabcase "oneTwo" }} {{ snakecase "oneTwo" }} {{ camelcase "one_two" }} {{ repeat 2 "ab" }} {{ cat "a" 1 }} {{ squote .name }}',
  '{{ .none | default "d" }} {{ .off | default "d" }} {{ coalesce .empty .name }} {{ ternary "y" "n" .off }} {{ empty .map }} {{ kindIs "map" .map }}',
  '{{ base .path }} {{ dir .path }} {{ ext .path }} {{ (split "/" .path)._1 }} {{ splitList "/" .path | last }} {{ join "," .list }} {{ urlquery "a b&c*~" }}',
  '{{ regexReplaceAll "(\\\\w)/" .path "${1}-" }} {{ regexFind "[a-z]+$" .path }} {{ regexMatch "^b" .path }} {{ semverCompare ">=1.2, <2" "v1.3.0" }}',
  '{{ uniq .list }} {{ sortAlpha .list }} {{ without .list "b" }} {{ has "a" .list }} {{ concat .list (list 1) | rest }} {{ until 3 }} {{ compact (list "" "a") }}',
  '{{ dig "a" "deep" "d" .map }} {{ dig "b" "c" "d" .map }} {{ hasKey .map "z" }} {{ get .map "b" }} {{ omit .map "a" }} {{ pick .map "z" }} {{ keys .map | sortAlpha }}',
  '{{ $d := dict "a" 1 }}{{ $_ := set $d "b" 2 }}{{ merge $d (dict "a" 5 "c" 3) }} {{ mergeOverwrite (deepCopy $d) (dict "a" 5) }} {{ unset $d "a" }}',
  '{{ toJson .map }} {{ toPrettyJson .list }} {{ toYaml (pick . "list" "off") | replace "\'" "\\"" | nindent 2 }} {{ (fromYaml "a: [1]").a }}',
  '{{ add 1 2 "3" }} {{ sub 1 2 }} {{ mul 2 3 }} {{ div 7 2 }} {{ mod 7 2 }} {{ max 1 3 }} {{ int "12" }} {{ b64enc .name }} {{ sha256sum .name | trunc 8 }}',
];

test("templates give what Go's own engine and Sprig give in Helm", async () => {
  const folder = repository({
    'Chart.yaml': { apiVersion: 'v2', name: 'oracle', version: '1.0.0' },
    'values.yaml': { data: DATA, templates: TEMPLATES },
    'templates/all.yaml': `apiVersion: example.com/v1
kind: Results
metadata: {name: all}
results:
{{- range .Values.templates }}
  - {{ tpl . $.Values.data | toJson }}
{{- end }}`,
  });
  const { results } = (await loadWhole(folder)).find('all').body;
  expect(TEMPLATES.map((template) => renderGoTemplate(template, DATA, false))).toEqual(results);
});

test.each([
  ['{{ .none }} {{ .none.deeper }}', '<no value> <no value>'],
  ['{{ normalize "_My_App.v1!" }}', 'my-app.v1'],
  [
    '{{ "Feature/Add the thing" | slugify 14 }} {{ "Feature/Add the thing" | slugify 14 false }}',
    'feature-add feature-add-th',
  ],
  ['{{ .constructor }} {{ $_ := set . "__proto__" (dict "a" 1) }}{{ .a }}', '<no value> <no value>'],
])('%s', (template, result) => {
  expect(renderGoTemplate(template, {}, false)).toBe(result);
});

test.each([
  ['{{ if . }}', 'has no {{end}}'],
  ['{{ end }}', 'closes nothing'],
  ['{{ .a', 'not closed'],
  ['{{ $x }}', 'not defined'],
  ['{{ path.basename }}', 'the function path'],
  ['{{ toString | constructor }}', 'the function constructor'],
  ['{{ define "a" }}{{ end }}', 'does not support'],
  [`{{ ${'('.repeat(10_000)} }}`, 'nested more than'],
  ['{{ if . }}'.repeat(10_000), 'nested more than'],
  ['{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}', 'too many steps'],
  ['{{ repeat 999999999 "a" }}', '4 MiB'],
  ['{{ $a := list 1 }}{{ range until 99 }}{{ $a = list $a $a }}{{ end }}', '4 MiB'],
  ['{{ $d := dict }}{{ set $d "a" $d }}', 'nested too deep'],
])('a template is refused (%#)', (template, words) => {
  expect(() => renderGoTemplate(template, {}, false)).toThrow(words);
});
