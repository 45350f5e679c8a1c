// Renders every type of message content. Markup is shown as plain text, and no URL in the content is
// fetched: an http(s) URL becomes a link, and any other stays text.

import { h } from './dom.js';
import { duration } from './format.js';
import { icon } from './icons.js';

// Matches a URL, without any trailing punctuation, or a mention.
const TOKEN = /(https?:\/\/[^\s<>"]*[^\s<>".,;:!?')\]]|(?<![\w.])@[\w.:-]*\w)/i;

export function textOf(content) {
  const { plain_text, body, caption, transcript, label, address, parts, type } = content;
  return plain_text || body || caption || transcript || label || address || parts?.map(textOf).join('\n') || `(${type})`;
}

/** `agents` are the ids whose mentions are highlighted. */
export function contentView(content, agents) {
  const words = (text) => text && paragraph(text, agents);
  switch (content.type) {
    case 'text':
      return words(content.body) || h('p', { class: 'faint' }, 'Empty message');
    case 'rich':
      return [words(content.plain_text || content.body), listOf(content.cards).map(card), choices(content.buttons), choices(content.quick_replies)];
    case 'media':
      return [attachment('file', content.filename || 'File', [content.mime_type, size(content.size_bytes)], link(content.url)), words(content.caption)];
    case 'audio':
    case 'video': {
      const length = content.duration_seconds != null && duration(content.duration_seconds);
      return [attachment('play', content.type === 'audio' ? 'Audio' : 'Video', [content.mime_type, length], link(content.url)), words(content.transcript)];
    }
    case 'location':
      return attachment('pin', content.label || 'Location', [content.address, `${content.latitude}, ${content.longitude}`]);
    case 'template':
      return [words(content.body), attachment('file', `Template ${content.template_id}`, [content.language, ...pairs(content.parameters)])];
    case 'composite':
      return content.parts.map((part) => contentView(part, agents));
    default:
      return h('pre', null, JSON.stringify(content, null, 2));
  }
}

function paragraph(text, agents) {
  const isAgent = (token) => agents.some((id) => `@${id}`.toLowerCase() === token.toLowerCase());
  const pieces = text.split(TOKEN).map((piece, i) => {
    if (i % 2 === 0) return piece;
    return isAgent(piece) ? h('span', { class: 'mention' }, piece) : link(piece);
  });
  return h('p', { class: 'words', dir: 'auto' }, pieces);
}

/** A link's text is always its URL, so that it cannot disguise its target. */
function link(address) {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return address;
  return h('a', { href: new URL(address).href, target: '_blank', rel: 'noopener noreferrer' }, address);
}

const attachment = (iconName, title, facts, address) =>
  h('div', { class: 'attachment' },
    icon(iconName),
    h('div', null, h('strong', null, title), h('span', null, facts.filter(Boolean).join(' · ')), address && h('span', null, address)));

function size(bytes) {
  if (typeof bytes !== 'number') return null;
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

// Buttons, cards and parameters are the caller's own JSON, of any shape.

const listOf = (json) => (json == null ? [] : [json].flat());

const plain = (json) => (typeof json === 'string' ? json : JSON.stringify(json));

const nameOf = (json) => plain(json?.title ?? json?.text ?? json?.label ?? json);

const pairs = (json) => Object.entries(json ?? {}).map(([name, value]) => `${name}: ${plain(value)}`);

const addressOf = (json) => typeof json?.url === 'string' && link(json.url);

const choices = (json) =>
  listOf(json).length > 0 &&
  h('ul', { class: 'choices' }, listOf(json).map((choice) => h('li', null, nameOf(choice), ' ', addressOf(choice))));

function card(json) {
  const about = json?.subtitle ?? json?.description;
  return [attachment('file', nameOf(json), [about && plain(about)], addressOf(json)), choices(json?.buttons)];
}
