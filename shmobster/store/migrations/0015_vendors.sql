ALTER TABLE parked_vendors RENAME COLUMN trouble TO failure;
UPDATE parked_vendors SET failure = 'UNREADABLE' WHERE failure = 'EMPTY';
