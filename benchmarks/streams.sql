-- A workbench in each large tenant, and in the first two of them a short and a very long conversation.
INSERT INTO tenancy_tenant (id, kind, name, slug, parent_id)
  SELECT 'tnt_room' || n, 'workbench', 'Room', 'room-' || n, pg_temp.id('tnt', n) FROM generate_series(1, 500) n;
INSERT INTO sharing_workbench (tenant_id, created_at, purpose, pinned, visibility, last_event, last_typing, message_count)
  SELECT 'tnt_room' || n, now(), '', false, 'bench', size, 0, size
  FROM generate_series(1, 500) n, LATERAL (SELECT CASE n WHEN 1 THEN 100 WHEN 2 THEN 1000000 ELSE 0 END AS size) sizes;
INSERT INTO chat_event (id, workbench_id, created_at, number, position, kind, person, reply_count, data)
  SELECT 'msg_' || lpad((w.message_count + n)::text, 24, '0'), w.tenant_id, now(), n, n, 'chat.message', 'usr_0', 0,
    ('{"sender": {"principalId": "prn_0", "name": "Someone"}, "parts": [{"kind": "text", "text": "' || n || '"}]}')::jsonb
  FROM sharing_workbench w, generate_series(1, w.message_count) n;
