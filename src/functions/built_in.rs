//! The signatures of SQL's functions. `UPDATE_DOCS=1 cargo test --test it functions` adds those that
//! are missing, and writes all comments from the functions' declarations.

use super::{Column, IntoColumn, IntoColumns, built_in, lambda, named};

functions! {
    /// The number or interval without its sign.
    ///
    /// In SQL, `abs(-2.5)` is `2.5`.
    abs(value);
    /// The angle whose cosine is x.
    ///
    /// In SQL, `acos(-1) / pi()` is `1.0`.
    acos(value);
    /// The inverse of `cosh`.
    ///
    /// In SQL, `acosh(1.5)` is `0.9624236501192069`.
    acosh(value);
    /// `add_months(date, months)`: the same day that many months later, or that month's last.
    ///
    /// In SQL, `add_months(DATE'2024-01-31', 13)` is `2025-02-28`.
    add_months(date, months);
    /// `aes_decrypt(input, key[, mode[, padding[, aad]]])`: the reverse of `aes_encrypt`.
    ///
    /// In SQL, `aes_decrypt(aes_encrypt('flint', repeat('k', 16), 'CBC'), repeat('k', 16), 'CBC')` is `flint`.
    aes_decrypt(input, key);
    /// `aes_encrypt(input, key[, mode[, padding[, iv[, aad]]]])`: the input encrypted in the mode GCM, CBC or ECB.
    ///
    /// In SQL, `hex(aes_encrypt('a', '000011112222333344445555', 'GCM', 'NONE', unhex(repeat('01', 12))))` is `01010101010101010101010175982F282CF92FC19D9B12711C1A237C64`.
    aes_encrypt(input, key);
    /// `aggregate(array, start, (state, element) -> next[, state -> result])`: the state after all the elements.
    ///
    /// In SQL, `aggregate(array(1, 2, 3), 0, (n, digit) -> n * 10 + digit)` is `123`.
    aggregate(array, start, merge: binary);
    /// Whether both conditions are true.
    ///
    /// In SQL, `NULL AND false` is `false`.
    and(left, right);
    /// Whether any value is true.
    ///
    /// In SQL, `bool_or(x) FROM VALUES (true), (false) AS t(x)` is `true`.
    any(condition);
    /// `any_value(x[, ignore_nulls])`: the value in some row, or some value that is not NULL.
    ///
    /// In SQL, `any_value(x, true) FROM VALUES (NULL), (7) AS t(x)` is `7`.
    any_value(value);
    /// `approx_count_distinct(x[, deviation])`: an estimate of the number of distinct values, with a relative standard deviation of 0.05 by default.
    ///
    /// In SQL, `approx_count_distinct(id % 1000) FROM range(3000)` is `1026`.
    approx_count_distinct(value);
    /// `percentile_approx(x, fraction or array of them[, accuracy])`: a value whose rank is off by at most the count over the accuracy, which is 10000 by default.
    ///
    /// In SQL, `percentile_approx(x, 0.5) FROM VALUES (1.5), (9.0), (2.5), (3.0) AS t(x)` is `2.5`.
    approx_percentile(value, fraction);
    /// `approx_top_k(x[, k[, maxItemsTracked]])`: the k (by default 5) most frequent values with their counts, which are exact for up to maxItemsTracked (by default 10000) distinct values.
    ///
    /// In SQL, `approx_top_k(least(id, 2), 1) FROM range(6)` is `[{2, 4}]`.
    approx_top_k(value);
    /// `approx_top_k_accumulate(x[, maxItemsTracked])`: the state of `approx_top_k`, to be stored or combined.
    ///
    /// In SQL, `approx_top_k_accumulate(id, 50).maxItemsTracked FROM range(6)` is `50`.
    approx_top_k_accumulate(value);
    /// `approx_top_k_combine(state[, maxItemsTracked])`: the union of states, which without a size must all have the same.
    ///
    /// In SQL, `approx_top_k_estimate(approx_top_k_combine(s), 1) FROM (SELECT approx_top_k_accumulate(least(id, 2)) AS s FROM range(6) GROUP BY id % 2)` is `[{2, 4}]`.
    approx_top_k_combine(value);
    /// `approx_top_k_estimate(state[, k])`: the k most frequent values of a state.
    ///
    /// In SQL, `approx_top_k_estimate(approx_top_k_accumulate(id > 0)) FROM range(6)` is `[{true, 5}, {false, 1}]`.
    approx_top_k_estimate(value);
    /// An array of the arguments.
    ///
    /// In SQL, `array(1, 2.5, NULL)` is `[1.0, 2.5, null]`.
    array(values: list);
    /// An array of the values, without NULLs unless RESPECT NULLS follows.
    ///
    /// In SQL, `collect_list(x) FROM VALUES (2), (NULL), (1), (2) AS t(x)` is `[2, 1, 2]`.
    array_agg(value);
    /// The array with the value at its end.
    ///
    /// In SQL, `array_append(array(1), NULL)` is `[1, null]`. A string for `value` is text.
    array_append(array, value: text);
    /// The array without its NULLs.
    ///
    /// In SQL, `array_compact(array(NULL, 'a', NULL))` is `[a]`.
    array_compact(array);
    /// Whether the array has the value; NULL if it has not, but has a NULL.
    ///
    /// In SQL, `array_contains(array(4, 5), 5)` is `true`. A string for `value` is text.
    array_contains(array, value: text);
    /// The array without repeated elements.
    ///
    /// In SQL, `array_distinct(array(2, 1, 2, NULL, NULL))` is `[2, 1, null]`.
    array_distinct(array);
    /// The distinct elements of the first array that are not in the second.
    ///
    /// In SQL, `array_except(array(3, 1, 2, 3), array(1))` is `[3, 2]`.
    array_except(left, right);
    /// `array_insert(array, position, value)`: the array with the value at that position, from 1 or back from -1, and NULLs to fill any gap.
    ///
    /// In SQL, `array_insert(array('a', 'c'), 2, 'b')` is `[a, b, c]`. A string for `value` is text.
    array_insert(array, position, value: text);
    /// The distinct elements that are in both arrays.
    ///
    /// In SQL, `array_intersect(array(3, 1, 2, 3), array(2, 3))` is `[3, 2]`.
    array_intersect(left, right);
    /// `array_join(array, separator[, for_null])`: the elements as one string, leaving out NULLs unless a text is given for them.
    ///
    /// In SQL, `array_join(array('a', NULL, 'c'), '-')` is `a-c`. A string for `delimiter` is text.
    array_join(array, delimiter: text);
    /// The greatest element that is not NULL; NaN is above every number.
    ///
    /// In SQL, `array_max(array(4, NULL, 2))` is `4`.
    array_max(array);
    /// The least element that is not NULL.
    ///
    /// In SQL, `array_min(array(4, NULL, 2))` is `2`.
    array_min(array);
    /// Where the value first is in the array, from 1; 0 if it is not there.
    ///
    /// In SQL, `array_position(array('a', 'b', 'b'), 'b')` is `2`. A string for `value` is text.
    array_position(array, value: text);
    /// The array with the value at its start.
    ///
    /// In SQL, `array_prepend(array(2, 3), 1)` is `[1, 2, 3]`. A string for `value` is text.
    array_prepend(array, value: text);
    /// The array without the elements that equal the value.
    ///
    /// In SQL, `array_remove(array(1, 2, NULL, 1), 1)` is `[2, null]`. A string for `value` is text.
    array_remove(array, value: text);
    /// `array_repeat(value, count)`: an array with the value that many times.
    ///
    /// In SQL, `array_repeat('x', 3)` is `[x, x, x]`.
    array_repeat(value, count);
    /// The number of elements of an array.
    ///
    /// In SQL, `array_size(array('a', 'b'))` is `2`.
    array_size(array);
    /// `array_sort(array[, (a, b) -> order])`: the array in ascending order with NULLs last, or with `a` before `b` where the order is negative.
    ///
    /// In SQL, `array_sort(array(3, NULL, 1))` is `[1, 3, null]`.
    array_sort(array);
    /// The distinct elements of both arrays.
    ///
    /// In SQL, `array_union(array(3, 1, 3), array(2, 1))` is `[3, 1, 2]`.
    array_union(left, right);
    /// Whether the arrays share an element; NULL if only a NULL in them might be one.
    ///
    /// In SQL, `arrays_overlap(array(1, 2), array(2, 3))` is `true`.
    arrays_overlap(left, right);
    /// A struct for each position, with each array's element there, or else NULL.
    ///
    /// In SQL, `arrays_zip(array(1, 2), array('a'))` is `[{1, a}, {2, null}]`.
    arrays_zip(values: list);
    /// The code point of the first character; 0 for the empty string.
    ///
    /// In SQL, `ascii('é')` is `233`.
    ascii(value);
    /// The angle whose sine is x.
    ///
    /// In SQL, `asin(1) / pi()` is `0.5`.
    asin(value);
    /// The inverse of `sinh`.
    ///
    /// In SQL, `asinh(1)` is `0.881373587019543`.
    asinh(value);
    /// `assert_true(condition[, message])`: NULL if the condition is true, and else an error.
    ///
    /// In SQL, `assert_true(1 < 2) IS NULL` is `true`.
    assert_true(condition);
    /// The angle whose tangent is x.
    ///
    /// In SQL, `atan(1) / pi()` is `0.25`.
    atan(value);
    /// `atan2(y, x)`: the angle of the point (x, y).
    ///
    /// In SQL, `atan2(0, -1) / pi()` is `1.0`.
    atan2(y, x);
    /// The inverse of `tanh`.
    ///
    /// In SQL, `atanh(1)` is `Infinity`.
    atanh(value);
    /// The mean of numbers or intervals; NULL if there are none.
    ///
    /// In SQL, `avg(x) FROM VALUES (1), (NULL), (2) AS t(x)` is `1.5`.
    avg(value);
    /// The bytes in base 64, in lines of 76 characters.
    ///
    /// In SQL, `base64('hi')` is `aGk=`.
    base64(value);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `bigint(1e12)` is `1000000000000`.
    bigint(value);
    /// The bigint in base 2; a negative one in two's complement.
    ///
    /// In SQL, `bin(10)` is `1010`.
    bin(value);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `length(binary('ß'))` is `2`.
    binary(value);
    /// The bits that are set in all integers.
    ///
    /// In SQL, `bit_and(x) FROM VALUES (12), (NULL), (-6) AS t(x)` is `8`.
    bit_and(value);
    /// The number of bits that are set in the integer or boolean, taken as a bigint.
    ///
    /// In SQL, `bit_count(11)` is `3`.
    bit_count(value);
    /// The integer's bit at a position that counts from 0, the lowest.
    ///
    /// In SQL, `bit_get(4, 2)` is `1`.
    bit_get(value, position);
    /// The number of bits in a string or binary value.
    ///
    /// In SQL, `bit_length('é')` is `16`.
    bit_length(value);
    /// The bits that are set in any integer.
    ///
    /// In SQL, `bit_or(x) FROM VALUES (12), (6) AS t(x)` is `14`.
    bit_or(value);
    /// The bits that are set in an odd number of the integers.
    ///
    /// In SQL, `bit_xor(x) FROM VALUES (12), (6) AS t(x)` is `10`.
    bit_xor(value);
    /// The intersection of bitmaps.
    ///
    /// In SQL, `bitmap_count(bitmap_and_agg(x)) FROM VALUES (X'03'), (X'0601') AS t(x)` is `1`.
    bitmap_and_agg(value);
    /// Which bit of its bitmap stands for the number.
    ///
    /// In SQL, `bitmap_bit_position(32770)` is `1`.
    bitmap_bit_position(value);
    /// Which bitmap has the bit that stands for the number.
    ///
    /// In SQL, `bitmap_bucket_number(32769)` is `2`.
    bitmap_bucket_number(value);
    /// The bitmap in which the given positions, from 0 to 32767, are set.
    ///
    /// In SQL, `bitmap_count(bitmap_construct_agg(x)) FROM VALUES (9), (0), (9) AS t(x)` is `2`.
    bitmap_construct_agg(value);
    /// The number of bits that are set in a binary value.
    ///
    /// In SQL, `bitmap_count(X'0F01')` is `5`.
    bitmap_count(value);
    /// The union of bitmaps.
    ///
    /// In SQL, `bitmap_count(bitmap_or_agg(x)) FROM VALUES (X'03'), (X'0601') AS t(x)` is `4`.
    bitmap_or_agg(value);
    /// Whether all values that are not NULL are true.
    ///
    /// In SQL, `bool_and(x) FROM VALUES (true), (false) AS t(x)` is `false`.
    bool_and(condition);
    /// Whether any value is true.
    ///
    /// In SQL, `bool_or(x) FROM VALUES (true), (false) AS t(x)` is `true`.
    bool_or(condition);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `boolean('yes')` is `true`.
    boolean(value);
    /// `bround(x[, digits])`: like `round`, but a tie goes to the even digit.
    ///
    /// In SQL, `bround(2.345, 2)` is `2.34`.
    bround(value, scale);
    /// `btrim(text[, characters])`: the text without those characters, or spaces, at either end.
    ///
    /// In SQL, `btrim('00100', '0')` is `1`.
    btrim(string);
    /// The number of elements or entries; outside ANSI mode, -1 for NULL.
    ///
    /// In SQL, `size(array(7, 8, NULL))` is `3`.
    cardinality(value);
    /// The cube root, as a double.
    ///
    /// In SQL, `cbrt(-64)` is `-4.0`.
    cbrt(value);
    /// `ceil(x[, digits])`: x rounded up, to a whole number or to that many digits.
    ///
    /// In SQL, `ceil(1.2)` is `2`.
    ceil(value);
    /// `ceil(x[, digits])`: x rounded up, to a whole number or to that many digits.
    ///
    /// In SQL, `ceil(1.2)` is `2`.
    ceiling(value);
    /// The character whose code is n modulo 256; '' for a negative n.
    ///
    /// In SQL, `chr(97)` is `a`.
    char(value);
    /// The number of characters in a string, or of bytes in a binary value.
    ///
    /// In SQL, `length('größer')` is `6`.
    char_length(string);
    /// The number of characters in a string, or of bytes in a binary value.
    ///
    /// In SQL, `length('größer')` is `6`.
    character_length(string);
    /// The character whose code is n modulo 256; '' for a negative n.
    ///
    /// In SQL, `chr(97)` is `a`.
    chr(value);
    /// The first argument that is not NULL.
    ///
    /// In SQL, `coalesce(NULL, 2, 3)` is `2`.
    coalesce(values: list);
    /// collate(text, name) or text COLLATE name: the string under that collation.
    ///
    /// In SQL, `collate('Flint', 'UTF8_LCASE') = 'FLINT'` is `true`.
    collate(value1, value2);
    /// The full name of the string's collation.
    ///
    /// In SQL, `collation('a' COLLATE de_ci)` is `SYSTEM.BUILTIN.de_CI`.
    collation(value);
    /// A table of all collations.
    ///
    /// In SQL, `language FROM collations() WHERE name = 'de'` is `German`.
    collations(values: list);
    /// An array of the values, without NULLs unless RESPECT NULLS follows.
    ///
    /// In SQL, `collect_list(x) FROM VALUES (2), (NULL), (1), (2) AS t(x)` is `[2, 1, 2]`.
    collect_list(value);
    /// An array of the distinct values, without NULL unless RESPECT NULLS follows.
    ///
    /// In SQL, `collect_set(x) FROM VALUES (0D), (NULL), (-1D), (-0D) AS t(x)` is `[-1.0, 0.0]`.
    collect_set(value);
    /// An array of the distinct elements of all arrays, without NULL.
    ///
    /// In SQL, `collect_union(x) FROM VALUES (array(1, 5)), (array(5, NULL, 7)) AS t(x)` is `[1, 5, 7]`.
    collect_union(value);
    /// The strings, binary values or arrays one after the other.
    ///
    /// In SQL, `concat('fire', 'steel', 1)` is `firesteel1`.
    concat(values: list);
    /// `concat_ws(separator, ...)`: the strings and the elements of arrays, without NULLs, with the separator between.
    ///
    /// In SQL, `concat_ws('-', 'a', NULL, array('b', 'c'))` is `a-b-c`. A string for `separator` is text.
    concat_ws(separator: text, values: list);
    /// Whether the second string or binary value occurs in the first.
    ///
    /// In SQL, `contains('tinder', 'nd')` is `true`.
    contains(string, part);
    /// `conv(digits, from, to)`: a 64-bit number in another base, signed if `to` is negative.
    ///
    /// In SQL, `conv('ff', 16, 8)` is `377`.
    conv(number, from_base, to_base);
    /// `convert_timezone([from, ]to, x)`: what the clock in one zone shows when that of another, or of the session, shows x.
    ///
    /// In SQL, `convert_timezone('Asia/Tokyo', '-01:00', '2024-01-01 09:00:00')` is `2023-12-31 23:00:00`. A string for `target_zone` is text.
    convert_timezone(target_zone: text, timestamp);
    /// Pearson's correlation of pairs; NULL if one side does not vary.
    ///
    /// In SQL, `corr(y, x) FROM VALUES (1, 2), (9, 0) AS t(y, x)` is `-1.0`.
    corr(left, right);
    /// The cosine of an angle in radians.
    ///
    /// In SQL, `cos(pi())` is `-1.0`.
    cos(value);
    /// The hyperbolic cosine.
    ///
    /// In SQL, `round(cosh(ln(2)), 9)` is `1.25`.
    cosh(value);
    /// 1 / tan(x).
    ///
    /// In SQL, `cot(0)` is `Infinity`.
    cot(value);
    /// The number of rows, or of those in which no argument is NULL.
    ///
    /// In SQL, `count(x) FROM VALUES (4), (NULL), (4) AS t(x)` is `2`.
    count(value);
    /// The number of rows in which the condition is true.
    ///
    /// In SQL, `count_if(x > 1) FROM VALUES (1), (2), (NULL) AS t(x)` is `1`.
    count_if(condition);
    /// `count_min_sketch(column, epsilon, confidence, seed)`: a Count-Min sketch, whose counts are, with that confidence, too high by at most epsilon times the total.
    ///
    /// In SQL, `length(count_min_sketch(id, 0.5D, 0.5D, 1)) FROM range(9)` is `60`.
    count_min_sketch();
    /// `counter_diff(x[, start_time])`: by how much a counter has grown since its last value; NULL where it was reset, as a fall or a later start time shows.
    ///
    /// In SQL, `counter_diff(x) OVER (ORDER BY x) FROM VALUES (7), (9) AS t(x) QUALIFY x = 9` is `2`.
    counter_diff(value);
    /// The covariance of a whole population of pairs.
    ///
    /// In SQL, `covar_pop(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)` is `4.0`.
    covar_pop(left, right);
    /// The covariance of a sample of pairs; NULL for fewer than two.
    ///
    /// In SQL, `covar_samp(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)` is `8.0`.
    covar_samp(left, right);
    /// The CRC-32 checksum of the bytes.
    ///
    /// In SQL, `crc32('123456789')` is `3421780262`.
    crc32(value);
    /// 1 / sin(x).
    ///
    /// In SQL, `csc(pi() / 2)` is `1.0`.
    csc(value);
    /// The share of the partition's rows that do not sort after the row.
    ///
    /// In SQL, `cume_dist() OVER (ORDER BY x) FROM VALUES (7), (9) AS t(x) QUALIFY x = 7` is `0.5`.
    cume_dist();
    /// The date on which the query began, in the session's time zone.
    ///
    /// In SQL, `current_date() = date(now())` is `true`.
    curdate();
    /// The name of the one catalog.
    ///
    /// In SQL, `current_catalog()` is `spark_catalog`.
    current_catalog();
    /// The name of the database in use.
    ///
    /// In SQL, `current_database()` is `default`.
    current_database();
    /// The date on which the query began, in the session's time zone.
    ///
    /// In SQL, `current_date() = date(now())` is `true`.
    current_date();
    /// The namespaces in which a function or a table is looked for, in order.
    ///
    /// In SQL, `current_path()` is `system.builtin,system.session,spark_catalog.default`.
    current_path();
    /// The name of the database in use.
    ///
    /// In SQL, `current_database()` is `default`.
    current_schema();
    /// `current_time([digits])`: the time of day at which the query began, in the session's time zone.
    ///
    /// In SQL, `typeof(current_time(3))` is `time(3)`.
    current_time();
    /// The instant at which the query began.
    ///
    /// In SQL, `now() = current_timestamp()` is `true`.
    current_timestamp();
    /// The name of the session's time zone.
    ///
    /// In SQL, `current_timezone()` is `UTC`.
    current_timezone();
    /// The name of the operating system's user who runs the query; NULL if it has none.
    ///
    /// In SQL, `current_user() <=> session_user()` is `true`.
    current_user();
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `date('2024-2')` is `2024-02-01`.
    date(value);
    /// `date_add(date, days)`: the date that many days later.
    ///
    /// In SQL, `date_add(DATE'2024-02-28', 2)` is `2024-03-01`.
    date_add(date, days);
    /// `datediff(end, start)`: the days from start to end.
    ///
    /// In SQL, `datediff(DATE'2024-03-01', DATE'2024-02-01')` is `29`.
    date_diff(end, start);
    /// `date_format(x, pattern)`: a timestamp or time, written by a Java datetime pattern.
    ///
    /// In SQL, `date_format(TIMESTAMP'2024-02-29 13:04:00', 'EEE d MMM yy, h:mm a')` is `Thu 29 Feb 24, 1:04 PM`. A string for `format` is text.
    date_format(value, format: text);
    /// The date that many days after 1970-01-01.
    ///
    /// In SQL, `date_from_unix_date(-1)` is `1969-12-31`.
    date_from_unix_date(days);
    /// `extract(field FROM x)`: a part of a date, time or interval, such as YEAR, WEEK, DOW, DOY or SECOND.
    ///
    /// In SQL, `extract(MONTH FROM DATE'2024-02-29')` is `2`. A string for `field` is text.
    date_part(field: text, source);
    /// `date_sub(date, days)`: the date that many days earlier.
    ///
    /// In SQL, `date_sub(DATE'2024-03-01', 2)` is `2024-02-28`.
    date_sub(date, days);
    /// `date_trunc(unit, x)`: the start of the timestamp's unit, from 'MICROSECOND' to 'YEAR'; NULL for another unit.
    ///
    /// In SQL, `date_trunc('hour', TIMESTAMP'1969-02-03 13:14:15')` is `1969-02-03 13:00:00`. A string for `unit` is text.
    date_trunc(unit: text, timestamp);
    /// `date_add(date, days)`: the date that many days later.
    ///
    /// In SQL, `date_add(DATE'2024-02-28', 2)` is `2024-03-01`.
    dateadd(date, days);
    /// `datediff(end, start)`: the days from start to end.
    ///
    /// In SQL, `datediff(DATE'2024-03-01', DATE'2024-02-01')` is `29`.
    datediff(end, start);
    /// `extract(field FROM x)`: a part of a date, time or interval, such as YEAR, WEEK, DOW, DOY or SECOND.
    ///
    /// In SQL, `extract(MONTH FROM DATE'2024-02-29')` is `2`. A string for `field` is text.
    datepart(field: text, source);
    /// The day of the month of a date.
    ///
    /// In SQL, `day(DATE'2024-02-29')` is `29`.
    day(date);
    /// The first three letters of the English name of a date's weekday.
    ///
    /// In SQL, `dayname(DATE'2024-02-29')` is `Thu`.
    dayname(date);
    /// The day of the month of a date.
    ///
    /// In SQL, `day(DATE'2024-02-29')` is `29`.
    dayofmonth(date);
    /// The day of the week, from 1 for Sunday to 7 for Saturday.
    ///
    /// In SQL, `dayofweek(DATE'2024-02-29')` is `5`.
    dayofweek(date);
    /// The day of the year of a date, from 1 to 366.
    ///
    /// In SQL, `dayofyear(DATE'2024-02-29')` is `60`.
    dayofyear(date);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `decimal('2.5')` is `3`.
    decimal(value);
    /// decode(bytes, charset) reverses `encode`; decode(x, search, result, ...\[, default\]) gives the result of the first search that equals x.
    ///
    /// In SQL, `decode(X'E9', 'ISO-8859-1')` is `é`. A string for `charset` is text.
    decode(value, charset: text);
    /// An angle in radians as degrees.
    ///
    /// In SQL, `degrees(pi() / 2)` is `90.0`.
    degrees(value);
    /// Like `rank`, but rows that tie leave no gap after them.
    ///
    /// In SQL, `dense_rank() OVER (ORDER BY x) FROM VALUES (7), (7), (9) AS t(x) QUALIFY x = 9` is `2`.
    dense_rank();
    /// The quotient without its fraction, as a bigint.
    ///
    /// In SQL, `-7 div 2` is `-3`.
    div(left, right);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `double(12345678)` is `1.2345678E7`.
    double(value);
    /// Euler's number.
    ///
    /// In SQL, `round(e(), 3)` is `2.718`.
    e();
    /// The element of an array at a position, from 1 or back from -1, or the value of a map at a key.
    ///
    /// In SQL, `element_at(array('a', 'b', 'c'), -1)` is `c`. A string for `key` is text.
    element_at(collection, key: text);
    /// `elt(n, ...)`: the nth of the strings or binary values that follow, from 1.
    ///
    /// In SQL, `elt(2, 'flint', 'steel')` is `steel`.
    elt(position, values: list);
    /// The bytes of a string in US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32.
    ///
    /// In SQL, `hex(encode('é', 'UTF-16LE'))` is `E900`. A string for `charset` is text.
    encode(value, charset: text);
    /// Whether the first string or binary value ends with the second.
    ///
    /// In SQL, `endswith('tinder', 'tin')` is `false`.
    endswith(string, suffix);
    /// Whether two values are equal or both NULL.
    ///
    /// In SQL, `equal_null(NULL, NULL)` is `true`.
    equal_null(left, right);
    /// Whether all values that are not NULL are true.
    ///
    /// In SQL, `bool_and(x) FROM VALUES (true), (false) AS t(x)` is `false`.
    every(condition);
    /// `exists(array, element -> test)`: the OR of the tests.
    ///
    /// In SQL, `exists(array(NULL, 3), x -> x > 2)` is `true`.
    exists(array, test: unary);
    /// e to the power of x.
    ///
    /// In SQL, `exp(2.5)` is `12.182493960703473`.
    exp(value);
    /// A row for each element of an array (`col`) or entry of a map (`key`, `value`).
    ///
    /// In SQL, `sum(col) FROM explode(array(3, 4))` is `7`.
    explode(collection);
    /// Like `explode`, but a row of NULLs if there is no element.
    ///
    /// In SQL, `count(*) FROM explode_outer(array())` is `1`.
    explode_outer(collection);
    /// exp(x) - 1, exact near 0.
    ///
    /// In SQL, `expm1(1e-20)` is `1.0E-20`.
    expm1(value);
    /// `extract(field FROM x)`: a part of a date, time or interval, such as YEAR, WEEK, DOW, DOY or SECOND.
    ///
    /// In SQL, `extract(MONTH FROM DATE'2024-02-29')` is `2`. A string for `field` is text.
    extract(field: text, source);
    /// The product of 1 to n; NULL unless n is between 0 and 20.
    ///
    /// In SQL, `factorial(6)` is `720`.
    factorial(value);
    /// `filter(array, (element[, index]) -> test)`: the elements that pass the test.
    ///
    /// In SQL, `filter(array(5, NULL, 8, 2), x -> x > 4)` is `[5, 8]`.
    filter(array, test: unary);
    /// The position of a string in a list that is separated by commas, from 1; 0 if it is not there.
    ///
    /// In SQL, `find_in_set('b', 'ab,b,c')` is `2`.
    find_in_set(string, list);
    /// `first(x[, ignore_nulls])`: the value in the first row, or the first that is not NULL.
    ///
    /// In SQL, `first(x, true) FROM VALUES (NULL), (7), (8) AS t(x)` is `7`.
    first(value);
    /// `first(x[, ignore_nulls])`: the value in the first row, or the first that is not NULL.
    ///
    /// In SQL, `first(x, true) FROM VALUES (NULL), (7), (8) AS t(x)` is `7`.
    first_value(value);
    /// The elements of an array of arrays as one array; NULL if one of those is NULL.
    ///
    /// In SQL, `flatten(array(array(1), array(), array(2, 3)))` is `[1, 2, 3]`.
    flatten(array);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `float('0.1')` is `0.1`.
    float(value);
    /// `floor(x[, digits])`: x rounded down, to a whole number or to that many digits.
    ///
    /// In SQL, `floor(-1.2)` is `-2`.
    floor(value);
    /// `forall(array, element -> test)`: the AND of the tests.
    ///
    /// In SQL, `forall(array(NULL, 3), x -> x > 2) IS NULL` is `true`.
    forall(array, test: unary);
    /// The number with commas between thousands and that many decimals, or in a pattern of Java's DecimalFormat.
    ///
    /// In SQL, `format_number(1234567.891, 2)` is `1,234,567.89`. A string for `places` is text.
    format_number(number, places: text);
    /// `format_string(format, ...)`: the format with the arguments in place of its conversions, as in Java's Formatter.
    ///
    /// In SQL, `format_string('%-5s|%04d|%,.2f', 'ab', 7, 1234.5D)` is `ab   |0007|1,234.50`. A string for `format` is text.
    format_string(format: text, values: list);
    /// `from_avro(bytes, schema[, options])`: the value that was encoded with the Avro schema, which is in JSON.
    ///
    /// In SQL, `from_avro(X'04060800', '{"type": "array", "items": "int"}')` is `[3, 4]`.
    from_avro(value1, value2);
    /// The bytes that a string in base 32 stands for; characters outside its alphabet are skipped.
    ///
    /// In SQL, `from_base32('NBUQ====')` is `hi`.
    from_base32(value);
    /// `from_csv(record, schema[, options])`: the cells as a struct, with NULL for what does not fit.
    ///
    /// In SQL, `from_csv('7,"a,b",x', 'id INT, name STRING, n INT')` is `{7, a,b, null}`. A string for `schema` is text.
    from_csv(string, schema: text);
    /// `from_json(json, schema[, options])`: the struct, array, map or variant that the text holds, with NULL for what does not fit.
    ///
    /// In SQL, `from_json('{"id": 7, "tags": ["x"]}', 'tags ARRAY<STRING>, id INT')` is `{[x], 7}`. A string for `schema` is text.
    from_json(string, schema: text);
    /// `from_protobuf(bytes, message, descriptors[, options])`: the message as a struct. The descriptors are the bytes of a `FileDescriptorSet`.
    ///
    /// In SQL, `from_protobuf(X'0807', 'M', X'0A130A016D220E0A014D12090A016E180120012805').n` is `7`.
    from_protobuf(value1, value2);
    /// `from_unixtime(seconds[, pattern])`: the time that many seconds after 1970 UTC, as text.
    ///
    /// In SQL, `from_unixtime(86461)` is `1970-01-02 00:01:01`.
    from_unixtime(seconds);
    /// `from_utc_timestamp(x, zone)`: the timestamp, moved ahead by the zone's offset from UTC.
    ///
    /// In SQL, `from_utc_timestamp('2024-07-01 12:00:00', 'Europe/Paris')` is `2024-07-01 14:00:00`. A string for `zone` is text.
    from_utc_timestamp(timestamp, zone: text);
    /// `from_xml(xml, schema[, options])`: the struct or variant that an element holds, with NULL from the first field on that does not fit.
    ///
    /// In SQL, `from_xml('<r id="7"><tag>x</tag><tag>y</tag></r>', '_id INT, tag ARRAY<STRING>')` is `{7, [x, y]}`.
    from_xml(values: list);
    /// The element of an array at a position from 0, or NULL if there is none.
    ///
    /// In SQL, `get(array('a', 'b'), 1)` is `b`.
    get(array, index);
    /// `get_json_object(json, path)`: the text at a path of `$`, `.name`, `['name']`, `[0]` and `[*]`, or NULL.
    ///
    /// In SQL, `get_json_object('{"a": {"b": "x"}}', '$.a.b')` is `x`. A string for `path` is text.
    get_json_object(json, path: text);
    /// The integer's bit at a position that counts from 0, the lowest.
    ///
    /// In SQL, `bit_get(4, 2)` is `1`.
    getbit(value, position);
    /// The largest of the arguments that are not NULL.
    ///
    /// In SQL, `greatest(3, NULL, 7.5)` is `7.5`.
    greatest(values: list);
    /// `grouping(key)`: 1 if the row's grouping set lacks the key, and else 0.
    ///
    /// In SQL, `grouping(id) FROM range(1) GROUP BY ROLLUP(id) HAVING id IS NULL` is `1`.
    grouping(key);
    /// A number with the `grouping` of each key as a bit, the first key's the highest.
    ///
    /// In SQL, `grouping_id() FROM VALUES (7, 8) t(a, b) GROUP BY a, b GROUPING SETS (b)` is `2`.
    grouping_id();
    /// The 32-bit Murmur3 hash of the arguments, the same as Spark's.
    ///
    /// In SQL, `hash(1Y, 1S, 1, 1L, true)` is `-248741534`.
    hash(values: list);
    /// A bigint, or the bytes of a string or binary value, in hexadecimal digits.
    ///
    /// In SQL, `hex(255)` is `FF`.
    hex(value);
    /// `histogram_numeric(x, bins)`: the centres (x) and heights (y) of at most that many bins, found by joining the closest ones.
    ///
    /// In SQL, `histogram_numeric(x, 2) FROM VALUES (1), (20), (3) AS t(x)` is `[{2, 2.0}, {20, 1.0}]`.
    histogram_numeric(value, bins);
    /// `hll_sketch_agg(x[, lgConfigK])`: an HLL sketch of the distinct values, with 2 to the power of lgConfigK (4 to 21, by default 12) registers.
    ///
    /// In SQL, `hll_sketch_estimate(hll_sketch_agg(id % 40)) FROM range(100)` is `40`.
    hll_sketch_agg(value);
    /// The number of distinct values that an HLL sketch has seen, as an estimate.
    ///
    /// In SQL, `hll_sketch_estimate(hll_sketch_agg(x)) FROM VALUES ('a'), ('a') AS t(x)` is `1`.
    hll_sketch_estimate(value);
    /// `hll_union(a, b[, allowDifferentLgConfigK])`: the union of two HLL sketches, which by default must be of one size.
    ///
    /// In SQL, `hll_sketch_estimate(hll_union(hll_sketch_agg(id), hll_sketch_agg(id + 3))) FROM range(5)` is `8`.
    hll_union(value1, value2);
    /// `hll_union_agg(sketch[, allowDifferentLgConfigK])`: the union of HLL sketches, which by default must be of one size.
    ///
    /// In SQL, `hll_sketch_estimate(hll_union_agg(s)) FROM (SELECT hll_sketch_agg(id % 40) AS s FROM range(100) GROUP BY id % 3)` is `40`.
    hll_union_agg(value);
    /// `hmac(key, message[, algorithm])`: the keyed digest, with SHA-256 or another SHA or MD5.
    ///
    /// In SQL, `hex(hmac('key', 'm', 'MD5'))` is `BE199E98EA123ABD6D50B67091A4E2B5`.
    hmac(key, message);
    /// The hour of a timestamp or time, from 0 to 23.
    ///
    /// In SQL, `hour(TIMESTAMP'2024-02-29 13:14:15')` is `13`.
    hour(timestamp);
    /// The distance of (x, y) from the origin.
    ///
    /// In SQL, `hypot(5, 12)` is `13.0`.
    hypot(left, right);
    /// `if(condition, a, b)`: a if the condition is true, and else b.
    ///
    /// In SQL, `if(2 > 3, 'yes', 'no')` is `no`.
    r#if(condition, then, otherwise);
    /// The first argument, or the second if that is NULL.
    ///
    /// In SQL, `nvl(NULL, 'none')` is `none`.
    ifnull(value, fallback);
    /// Like `like`, but ignores case.
    ///
    /// In SQL, `'Flint' ILIKE 'fL%'` is `true`. A string for `pattern` is text.
    ilike(string, pattern: text);
    /// The string in lower case, but for its first letter and each one after a space.
    ///
    /// In SQL, `initcap('fLINT and steel-wool')` is `Flint And Steel-wool`.
    initcap(string);
    /// A row for each struct of an array, with a column for each field.
    ///
    /// In SQL, `a + b FROM inline(array(named_struct('a', 1, 'b', 2)))` is `3`.
    inline(array);
    /// Like `inline`, but a row of NULLs if there is no struct.
    ///
    /// In SQL, `count(*) FROM inline_outer(CAST(NULL AS ARRAY<STRUCT<a: INT>>))` is `1`.
    inline_outer(array);
    /// The bytes of the row's block, which is its whole file; -1 without a file.
    ///
    /// In SQL, `input_file_block_length()` is `-1`.
    input_file_block_length();
    /// Where the row's block starts in its file, which is one block; -1 without a file.
    ///
    /// In SQL, `input_file_block_start()` is `-1`.
    input_file_block_start();
    /// The URL of the file that the row is read from; empty if it is from none.
    ///
    /// In SQL, `input_file_name() = ''` is `true`.
    input_file_name();
    /// `instr(text, part[, start[, occurrence]])`: where the part occurs, from 1, or 0; a negative start searches backwards.
    ///
    /// In SQL, `instr('größer', 'er')` is `5`. A string for `part` is text.
    instr(string, part: text);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `int(-2.9)` is `-2`.
    int(value);
    /// Whether the string's bytes are UTF-8.
    ///
    /// In SQL, `is_valid_utf8(X'C3')` is `false`.
    is_valid_utf8(value);
    /// Whether all bytes of the variant can be read.
    ///
    /// In SQL, `is_valid_variant(parse_json('[1]'))` is `true`.
    is_valid_variant(value);
    /// Whether the variant is JSON's null; false for NULL.
    ///
    /// In SQL, `is_variant_null(parse_json('{"a": null}'):a)` is `true`.
    is_variant_null(value);
    /// Whether the value is NaN; false for NULL.
    ///
    /// In SQL, `isnan(sqrt(-1))` is `true`.
    isnan(value);
    /// Whether the value is not NULL.
    ///
    /// In SQL, `isnotnull(NULL)` is `false`.
    isnotnull(value);
    /// Whether the value is NULL.
    ///
    /// In SQL, `isnull('')` is `false`.
    isnull(value);
    /// How alike two strings are by Jaro and Winkler's measure, from 0 to 1.
    ///
    /// In SQL, `jaro_winkler_similarity('abcdefgh', 'abcdefgx')` is `0.95`.
    jaro_winkler_similarity(left, right);
    /// `reflect(class, method, ...)`: the result of a static Java method as a string. It knows those of UUID, URLEncoder and URLDecoder, and the usual ones of Math, Integer, Long and String.
    ///
    /// In SQL, `reflect('java.lang.Integer', 'toHexString', 255)` is `ff`.
    java_method(values: list);
    /// The number of elements of a JSON array; NULL for any other text.
    ///
    /// In SQL, `json_array_length('[1, [2, 3], null]')` is `3`.
    json_array_length(value);
    /// The keys of a JSON object; NULL for any other text.
    ///
    /// In SQL, `json_object_keys('{"b": {"c": 1}, "a": 2}')` is `[b, a]`.
    json_object_keys(value);
    /// `json_tuple(json, name, ...)`: one row with these fields of a JSON object, as strings.
    ///
    /// In SQL, `c1 FROM json_tuple('{"x": 1, "y": [2]}', 'x', 'y')` is `[2]`. A string for `fields` is text.
    json_tuple(json, fields: texts);
    /// `kll_merge_agg_bigint(sketch[, k])`: the union of KLL sketches, by default with the k of the first.
    ///
    /// In SQL, `kll_sketch_get_n_bigint(kll_merge_agg_bigint(s)) FROM (SELECT kll_sketch_agg_bigint(bigint(id)) AS s FROM range(8) GROUP BY id % 3)` is `8`.
    kll_merge_agg_bigint(value);
    /// `kll_merge_agg_double(sketch[, k])`: the union of KLL sketches, by default with the k of the first.
    ///
    /// In SQL, `kll_sketch_get_n_double(kll_merge_agg_double(s)) FROM (SELECT kll_sketch_agg_double(double(id)) AS s FROM range(8) GROUP BY id % 3)` is `8`.
    kll_merge_agg_double(value);
    /// `kll_merge_agg_float(sketch[, k])`: the union of KLL sketches, by default with the k of the first.
    ///
    /// In SQL, `kll_sketch_get_n_float(kll_merge_agg_float(s)) FROM (SELECT kll_sketch_agg_float(float(id)) AS s FROM range(8) GROUP BY id % 3)` is `8`.
    kll_merge_agg_float(value);
    /// `kll_sketch_agg_bigint(x[, k])`: a KLL sketch of the numbers. A larger k (8 to 65535, by default 200) makes it more exact.
    ///
    /// In SQL, `kll_sketch_get_n_bigint(kll_sketch_agg_bigint(bigint(id))) FROM range(8)` is `8`.
    kll_sketch_agg_bigint(value);
    /// `kll_sketch_agg_double(x[, k])`: a KLL sketch of the numbers. A larger k (8 to 65535, by default 200) makes it more exact.
    ///
    /// In SQL, `kll_sketch_get_n_double(kll_sketch_agg_double(double(id))) FROM range(8)` is `8`.
    kll_sketch_agg_double(value);
    /// `kll_sketch_agg_float(x[, k])`: a KLL sketch of the numbers. A larger k (8 to 65535, by default 200) makes it more exact.
    ///
    /// In SQL, `kll_sketch_get_n_float(kll_sketch_agg_float(float(id))) FROM range(8)` is `8`.
    kll_sketch_agg_float(value);
    /// The number of values that a KLL sketch has seen.
    ///
    /// In SQL, `kll_sketch_get_n_bigint(kll_sketch_agg_bigint(bigint(id))) FROM range(8)` is `8`.
    kll_sketch_get_n_bigint(value);
    /// The number of values that a KLL sketch has seen.
    ///
    /// In SQL, `kll_sketch_get_n_double(kll_sketch_agg_double(double(id))) FROM range(8)` is `8`.
    kll_sketch_get_n_double(value);
    /// The number of values that a KLL sketch has seen.
    ///
    /// In SQL, `kll_sketch_get_n_float(kll_sketch_agg_float(float(id))) FROM range(8)` is `8`.
    kll_sketch_get_n_float(value);
    /// `kll_sketch_get_quantile_bigint(sketch, rank)`: the value at a constant rank from 0 to 1, or the values at an array of them.
    ///
    /// In SQL, `kll_sketch_get_quantile_bigint(kll_sketch_agg_bigint(bigint(id)), 0.5) FROM range(8)` is `3`.
    kll_sketch_get_quantile_bigint(value1, value2);
    /// `kll_sketch_get_quantile_double(sketch, rank)`: the value at a constant rank from 0 to 1, or the values at an array of them.
    ///
    /// In SQL, `kll_sketch_get_quantile_double(kll_sketch_agg_double(double(id)), 0.5) FROM range(8)` is `3.0`.
    kll_sketch_get_quantile_double(value1, value2);
    /// `kll_sketch_get_quantile_float(sketch, rank)`: the value at a constant rank from 0 to 1, or the values at an array of them.
    ///
    /// In SQL, `kll_sketch_get_quantile_float(kll_sketch_agg_float(float(id)), 0.5) FROM range(8)` is `3.0`.
    kll_sketch_get_quantile_float(value1, value2);
    /// `kll_sketch_get_rank_bigint(sketch, x)`: the share of the values that are at most a constant, or the shares for an array of them.
    ///
    /// In SQL, `kll_sketch_get_rank_bigint(kll_sketch_agg_bigint(bigint(id)), array(1, 9)) FROM range(8)` is `[0.25, 1.0]`.
    kll_sketch_get_rank_bigint(value1, value2);
    /// `kll_sketch_get_rank_double(sketch, x)`: the share of the values that are at most a constant, or the shares for an array of them.
    ///
    /// In SQL, `kll_sketch_get_rank_double(kll_sketch_agg_double(double(id)), array(1, 9)) FROM range(8)` is `[0.25, 1.0]`.
    kll_sketch_get_rank_double(value1, value2);
    /// `kll_sketch_get_rank_float(sketch, x)`: the share of the values that are at most a constant, or the shares for an array of them.
    ///
    /// In SQL, `kll_sketch_get_rank_float(kll_sketch_agg_float(float(id)), array(1, 9)) FROM range(8)` is `[0.25, 1.0]`.
    kll_sketch_get_rank_float(value1, value2);
    /// The union of two KLL sketches, with the k of the first.
    ///
    /// In SQL, `kll_sketch_get_n_bigint(kll_sketch_merge_bigint(s, s)) FROM (SELECT kll_sketch_agg_bigint(bigint(id)) AS s FROM range(8))` is `16`.
    kll_sketch_merge_bigint(value1, value2);
    /// The union of two KLL sketches, with the k of the first.
    ///
    /// In SQL, `kll_sketch_get_n_double(kll_sketch_merge_double(s, s)) FROM (SELECT kll_sketch_agg_double(double(id)) AS s FROM range(8))` is `16`.
    kll_sketch_merge_double(value1, value2);
    /// The union of two KLL sketches, with the k of the first.
    ///
    /// In SQL, `kll_sketch_get_n_float(kll_sketch_merge_float(s, s)) FROM (SELECT kll_sketch_agg_float(float(id)) AS s FROM range(8))` is `16`.
    kll_sketch_merge_float(value1, value2);
    /// A description of a KLL sketch, in lines.
    ///
    /// In SQL, `kll_sketch_to_string_bigint(kll_sketch_agg_bigint(bigint(id))) RLIKE ' N +: 8' FROM range(8)` is `true`.
    kll_sketch_to_string_bigint(value);
    /// A description of a KLL sketch, in lines.
    ///
    /// In SQL, `kll_sketch_to_string_double(kll_sketch_agg_double(double(id))) RLIKE ' N +: 8' FROM range(8)` is `true`.
    kll_sketch_to_string_double(value);
    /// A description of a KLL sketch, in lines.
    ///
    /// In SQL, `kll_sketch_to_string_float(kll_sketch_agg_float(float(id))) RLIKE ' N +: 8' FROM range(8)` is `true`.
    kll_sketch_to_string_float(value);
    /// How much heavier a population's tails are than normal ones; NULL if it does not vary.
    ///
    /// In SQL, `kurtosis(x) FROM VALUES (1), (5) AS t(x)` is `-2.0`.
    kurtosis(value);
    /// `lag(x[, n[, default]])`: x from n rows earlier, or from one; the default if there is no such row.
    ///
    /// In SQL, `lag(x) OVER (ORDER BY x) FROM VALUES (7), (9) AS t(x) QUALIFY x = 9` is `7`.
    lag(value, offset);
    /// `last(x[, ignore_nulls])`: the value in the last row, or the last that is not NULL.
    ///
    /// In SQL, `last(x) FROM VALUES (NULL), (7), (8) AS t(x)` is `8`.
    last(value);
    /// The last day of a date's month.
    ///
    /// In SQL, `last_day(DATE'2024-02-03')` is `2024-02-29`.
    last_day(date);
    /// `last(x[, ignore_nulls])`: the value in the last row, or the last that is not NULL.
    ///
    /// In SQL, `last(x) FROM VALUES (NULL), (7), (8) AS t(x)` is `8`.
    last_value(value);
    /// The string in lower case.
    ///
    /// In SQL, `lower('FLINT')` is `flint`.
    lcase(string);
    /// `lead(x[, n[, default]])`: x from n rows later, or from one; the default if there is no such row.
    ///
    /// In SQL, `lead(x, 2, 0) OVER (ORDER BY x) FROM VALUES (7), (9) AS t(x) QUALIFY x = 7` is `0`.
    lead(value, offset);
    /// The smallest of the arguments that are not NULL.
    ///
    /// In SQL, `least(3, NULL)` is `3`.
    least(values: list);
    /// The first n characters, or bytes of a binary value.
    ///
    /// In SQL, `left('größer', 3)` is `grö`.
    left(string, length);
    /// The number of characters in a string, or of bytes in a binary value.
    ///
    /// In SQL, `length('größer')` is `6`.
    len(string);
    /// The number of characters in a string, or of bytes in a binary value.
    ///
    /// In SQL, `length('größer')` is `6`.
    length(string);
    /// `levenshtein(a, b[, limit])`: how many characters must be inserted, removed or replaced; -1 if more than the limit.
    ///
    /// In SQL, `levenshtein('flint', 'fling')` is `1`.
    levenshtein(left, right);
    /// Whether a string matches a pattern, in which `%` is any text and `_` any character, unless escaped.
    ///
    /// In SQL, `'firesteel' LIKE 'f_re%l'` is `true`. A string for `pattern` is text.
    like(string, pattern: text);
    /// listagg(x\[, separator\]) \[WITHIN GROUP (ORDER BY ...)\]: the strings or binary values that are not NULL, joined.
    ///
    /// In SQL, `listagg(x, '+') FROM VALUES ('b'), (NULL), ('a') AS t(x)` is `b+a`.
    listagg(value);
    /// The natural logarithm; NULL unless x is positive.
    ///
    /// In SQL, `ln(e())` is `1.0`.
    ln(value);
    /// `current_time([digits])`: the time of day at which the query began, in the session's time zone.
    ///
    /// In SQL, `typeof(current_time(3))` is `time(3)`.
    localtime();
    /// What the clock of the session's time zone showed when the query began.
    ///
    /// In SQL, `typeof(localtimestamp())` is `timestamp_ntz`.
    localtimestamp();
    /// `locate(part, text[, start])`: where the part first occurs from `start` on, counting from 1, or 0.
    ///
    /// In SQL, `locate('an', 'banana', 3)` is `4`. A string for `part` is text.
    locate(part: text, string);
    /// `log([base, ]x)`: the logarithm; NULL unless both are positive.
    ///
    /// In SQL, `log(4, 16)` is `2.0`.
    log(value);
    /// The logarithm to base 10; NULL unless x is positive.
    ///
    /// In SQL, `log10(1000)` is `3.0`.
    log10(value);
    /// ln(1 + x), exact near 0.
    ///
    /// In SQL, `log1p(1e-20)` is `1.0E-20`.
    log1p(value);
    /// The logarithm to base 2; NULL unless x is positive.
    ///
    /// In SQL, `log2(8)` is `3.0`.
    log2(value);
    /// The string in lower case.
    ///
    /// In SQL, `lower('FLINT')` is `flint`.
    lower(string);
    /// `lpad(text, length[, pad])`: the text cut to the length, or filled up to it at its start.
    ///
    /// In SQL, `lpad('7', 3, '0')` is `007`. A string for `padding` is text.
    lpad(string, length, padding: text);
    /// `ltrim([characters, ]text)`: the text without those characters, or spaces, at its start.
    ///
    /// In SQL, `ltrim('0', '00100')` is `100`.
    ltrim(string);
    /// Whether the string has only digits and passes Luhn's test, as card numbers do.
    ///
    /// In SQL, `luhn_check('18')` is `true`.
    luhn_check(value);
    /// `make_date(year, month, day)`: the date with these fields.
    ///
    /// In SQL, `make_date(2024, 2, 29)` is `2024-02-29`.
    make_date(year, month, day);
    /// `make_dt_interval([days[, hours[, minutes[, seconds]]]])`: the day-time interval of these amounts.
    ///
    /// In SQL, `make_dt_interval(0, 25, 0, 1.5)` is `INTERVAL '1 01:00:01.5' DAY TO SECOND`.
    make_dt_interval();
    /// `make_interval(years, months, weeks, days, hours, minutes, seconds)`: the calendar interval of these amounts; the last ones may be left out.
    ///
    /// In SQL, `make_interval(0, 14, 1, 1)` is `1 years 2 months 8 days`.
    make_interval();
    /// `make_time(hour, minute, seconds)`: the time of day with these fields.
    ///
    /// In SQL, `make_time(7, 5, 1.25)` is `07:05:01.25`.
    make_time(hour, minute, second);
    /// `make_timestamp(year, month, day, hour, minute, seconds[, zone]) or (date[, time[, zone]])`: the instant with these fields.
    ///
    /// In SQL, `make_timestamp(2024, 2, 29, 23, 59, 60, '+01:00')` is `2024-02-29 23:00:00`.
    make_timestamp(year, month, day, hour, minute, second);
    /// Like `make_timestamp`, but a date needs a time.
    ///
    /// In SQL, `make_timestamp_ltz(DATE'2024-02-29', TIME'10:00:00', 'Asia/Tokyo')` is `2024-02-29 01:00:00`.
    make_timestamp_ltz(year, month, day, hour, minute, second);
    /// `make_timestamp_ntz(year, month, day, hour, minute, seconds) or (date, time)`: the timestamp without a time zone with these fields.
    ///
    /// In SQL, `make_timestamp_ntz(2024, 2, 29, 1, 2, 3.5)` is `2024-02-29 01:02:03.5`.
    make_timestamp_ntz(year, month, day, hour, minute, second);
    /// The string with U+FFFD in place of bytes that are not UTF-8.
    ///
    /// In SQL, `hex(make_valid_utf8(X'41C3'))` is `41EFBFBD`.
    make_valid_utf8(value);
    /// `make_ym_interval([years[, months]])`: the year-month interval of these amounts.
    ///
    /// In SQL, `make_ym_interval(2, -1)` is `INTERVAL '1-11' YEAR TO MONTH`.
    make_ym_interval();
    /// `map(key, value, ...)`: a map with these entries, whose keys must differ and not be NULL.
    ///
    /// In SQL, `map('a', 1, 'b', 2)` is `{a -> 1, b -> 2}`.
    map(values: list);
    /// A map with the entries of all the maps, whose keys must differ.
    ///
    /// In SQL, `map_concat(map(1, 'a'), map(2, 'b'))` is `{1 -> a, 2 -> b}`.
    map_concat(values: list);
    /// Whether the map has the key.
    ///
    /// In SQL, `map_contains_key(map('a', NULL), 'a')` is `true`. A string for `key` is text.
    map_contains_key(map, key: text);
    /// The entries of a map as an array of structs with the fields `key` and `value`.
    ///
    /// In SQL, `map_entries(map('a', 1, 'b', 2))` is `[{a, 1}, {b, 2}]`.
    map_entries(map);
    /// `map_filter(map, (key, value) -> test)`: the entries that pass the test.
    ///
    /// In SQL, `map_filter(map('a', 1, 'b', 2), (k, v) -> v > 1)` is `{b -> 2}`.
    map_filter(map, test: binary);
    /// A map from an array of keys and an array of as many values.
    ///
    /// In SQL, `map_from_arrays(array('a', 'b'), array(1, 2))` is `{a -> 1, b -> 2}`.
    map_from_arrays(keys, values);
    /// A map from an array of structs with a key and a value; NULL if one is NULL.
    ///
    /// In SQL, `map_from_entries(array(('a', 1), ('b', 2)))` is `{a -> 1, b -> 2}`.
    map_from_entries(entries);
    /// The keys of a map as an array.
    ///
    /// In SQL, `map_keys(map('a', 1, 'b', 2))` is `[a, b]`.
    map_keys(map);
    /// The values of a map as an array.
    ///
    /// In SQL, `map_values(map('a', 1, 'b', NULL))` is `[1, null]`.
    map_values(map);
    /// `map_zip_with(left, right, (key, a, b) -> value)`: a value for each key of either map, where the one that lacks it gives NULL.
    ///
    /// In SQL, `map_zip_with(map(1, 2), map(1, 3, 4, 5), (k, a, b) -> a * b)` is `{1 -> 6, 4 -> null}`.
    map_zip_with(left, right, merge: ternary);
    /// `mask(text[, upper[, lower[, digit[, other]]]])`: replaces each kind of character, by default with X, x and n; NULL keeps it.
    ///
    /// In SQL, `mask('Ab-12')` is `Xx-nn`.
    mask(string);
    /// The largest value.
    ///
    /// In SQL, `max(x) FROM VALUES (-1), (NULL), (-2) AS t(x)` is `-1`.
    max(value);
    /// `max_by(x, key[, count])`: x in the row with the largest key, or an array of x in that many such rows.
    ///
    /// In SQL, `max_by(x, k) FROM VALUES ('a', 2), ('b', NULL), ('c', 1) AS t(x, k)` is `a`.
    max_by(value, order);
    /// The MD5 digest, in hexadecimal digits.
    ///
    /// In SQL, `md5('abc')` is `900150983cd24fb0d6963f7d28e17f72`.
    md5(value);
    /// The mean of numbers or intervals; NULL if there are none.
    ///
    /// In SQL, `avg(x) FROM VALUES (1), (NULL), (2) AS t(x)` is `1.5`.
    mean(value);
    /// The middle of the numbers, times or intervals, or the mean of the two in the middle.
    ///
    /// In SQL, `median(x) FROM VALUES (8), (1), (NULL), (2), (3) AS t(x)` is `2.5`.
    median(value);
    /// The smallest value.
    ///
    /// In SQL, `min(x) FROM VALUES ('b'), (NULL), ('a') AS t(x)` is `a`.
    min(value);
    /// `min_by(x, key[, count])`: x in the row with the smallest key, or an array of x in that many such rows.
    ///
    /// In SQL, `min_by(x, k, 2) FROM VALUES ('a', 2), ('b', 3), ('c', 1) AS t(x, k)` is `[c, a]`.
    min_by(value, order);
    /// The minute of a timestamp or time.
    ///
    /// In SQL, `minute(TIMESTAMP'2024-02-29 13:14:15')` is `14`.
    minute(timestamp);
    /// The remainder of a division, with the sign of the dividend.
    ///
    /// In SQL, `-7 % 4` is `-3`.
    r#mod(left, right);
    /// `mode(x[, deterministic]) or mode() WITHIN GROUP (ORDER BY x)`: the most frequent value; among equally frequent ones, the first in order.
    ///
    /// In SQL, `mode(x) FROM VALUES (3), (NULL), (NULL), (3), (NULL), (1) AS t(x)` is `3`.
    mode(value);
    /// A bigint that no other row gets, and that grows from row to row.
    ///
    /// In SQL, `monotonically_increasing_id()` is `0`.
    monotonically_increasing_id();
    /// The month of a date, from 1 to 12.
    ///
    /// In SQL, `month(DATE'2024-02-29')` is `2`.
    month(date);
    /// The first three letters of the English name of a date's month.
    ///
    /// In SQL, `monthname(DATE'2024-02-29')` is `Feb`.
    monthname(date);
    /// `months_between(end, start[, round])`: the months from start to end, where the rest counts in months of 31 days and is rounded to 8 digits unless round is false.
    ///
    /// In SQL, `months_between('2024-04-30', '2024-02-29')` is `2.0`.
    months_between(end, start);
    /// `named_struct(name, value, ...)`: a struct with these fields.
    ///
    /// In SQL, `named_struct('x', 1, 'y', 2).y` is `2`.
    named_struct(values: list);
    /// The first value unless it is NaN, and else the second.
    ///
    /// In SQL, `nanvl(sqrt(-1), 7)` is `7.0`.
    nanvl(value, fallback);
    /// The number or interval with the opposite sign; also written `-x`.
    ///
    /// In SQL, `negative(2.5)` is `-2.5`.
    negative(value);
    /// `next_day(date, weekday)`: the first later date that is a 'Monday', 'Tue', 'we' and so on.
    ///
    /// In SQL, `next_day(DATE'2024-02-29', 'thu')` is `2024-03-07`. A string for `weekday` is text.
    next_day(date, weekday: text);
    /// Whether the condition is false.
    ///
    /// In SQL, `NOT false` is `true`.
    not(condition);
    /// The instant at which the query began.
    ///
    /// In SQL, `now() = current_timestamp()` is `true`.
    now();
    /// `nth_value(x, n)`: x in row n of the frame, counted from 1.
    ///
    /// In SQL, `nth_value(x, 2) OVER (ORDER BY x) FROM VALUES (7), (8), (9) AS t(x) QUALIFY x = 9` is `8`.
    nth_value(value, offset);
    /// `ntile(n)`: the row's bucket, from 1, among n of nearly equal size; the larger come first.
    ///
    /// In SQL, `ntile(2) OVER (ORDER BY x) FROM VALUES (7), (8), (9) AS t(x) QUALIFY x = 8` is `1`.
    ntile(buckets);
    /// The first argument, or NULL if it equals the second.
    ///
    /// In SQL, `nullif(3, 3) IS NULL` is `true`.
    nullif(left, right);
    /// The argument, or NULL if it is zero.
    ///
    /// In SQL, `nullifzero(0) IS NULL` is `true`.
    nullifzero(value);
    /// The first argument, or the second if that is NULL.
    ///
    /// In SQL, `nvl(NULL, 'none')` is `none`.
    nvl(value, fallback);
    /// `nvl2(x, a, b)`: a if x is not NULL, and else b.
    ///
    /// In SQL, `nvl2(NULL, 'some', 'none')` is `none`.
    nvl2(value, if_present, if_null);
    /// The number of bytes in a string or binary value.
    ///
    /// In SQL, `octet_length('größer')` is `8`.
    octet_length(string);
    /// Whether either condition is true.
    ///
    /// In SQL, `NULL OR true` is `true`.
    or(left, right);
    /// `overlay(text, part, position[, length])`: the text with the part in place of `length` characters, or of as many as it has.
    ///
    /// In SQL, `overlay('firewood' PLACING 'steel' FROM 5 FOR 4)` is `firesteel`.
    overlay(string, replacement, position);
    /// The variant that a JSON text stands for.
    ///
    /// In SQL, `parse_json('{"b": [1.50, null], "a": "x"}')` is `{"a":"x","b":[1.5,null]}`.
    parse_json(value);
    /// `parse_url(url, part[, key])`: the PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, QUERY (or one key of it), FILE or REF.
    ///
    /// In SQL, `parse_url('https://ann@example.org:8080/a?b=1', 'HOST')` is `example.org`. A string for `part` is text.
    parse_url(url, part: text);
    /// The share of the partition's other rows that sort before the row.
    ///
    /// In SQL, `percent_rank() OVER (ORDER BY x) FROM VALUES (7), (8), (9) AS t(x) QUALIFY x = 8` is `0.5`.
    percent_rank();
    /// `percentile(x, fraction or array of them[, frequency])`: the value that the fraction of all values lies below, interpolated.
    ///
    /// In SQL, `percentile(x, array(0.25, 1)) FROM VALUES (2), (4) AS t(x)` is `[2.5, 4.0]`.
    percentile(value, fraction);
    /// `percentile_approx(x, fraction or array of them[, accuracy])`: a value whose rank is off by at most the count over the accuracy, which is 10000 by default.
    ///
    /// In SQL, `percentile_approx(x, 0.5) FROM VALUES (1.5), (9.0), (2.5), (3.0) AS t(x)` is `2.5`.
    percentile_approx(value, fraction);
    /// `percentile_cont(fraction) WITHIN GROUP (ORDER BY x)`: the value at that fraction of the order, interpolated.
    ///
    /// In SQL, `percentile_cont(0.25) WITHIN GROUP (ORDER BY x DESC) FROM VALUES (2), (4) AS t(x)` is `3.5`.
    percentile_cont(share);
    /// `percentile_disc(fraction) WITHIN GROUP (ORDER BY x)`: the first value by which that fraction of all values has come.
    ///
    /// In SQL, `percentile_disc(0.5) WITHIN GROUP (ORDER BY x) FROM VALUES (2), (4) AS t(x)` is `2.0`.
    percentile_disc(share);
    /// The number π.
    ///
    /// In SQL, `round(pi(), 3)` is `3.142`.
    pi();
    /// The remainder of a division, which is not negative if the divisor is positive.
    ///
    /// In SQL, `pmod(-7, 4)` is `1`.
    pmod(left, right);
    /// Like `explode`, with the position from 0 as a first column, `pos`.
    ///
    /// In SQL, `pos FROM posexplode(array('a', 'b')) WHERE col = 'b'` is `1`.
    posexplode(collection);
    /// Like `posexplode`, but a row of NULLs if there is no element.
    ///
    /// In SQL, `pos IS NULL FROM posexplode_outer(map())` is `true`.
    posexplode_outer(collection);
    /// `locate(part, text[, start])`: where the part first occurs from `start` on, counting from 1, or 0.
    ///
    /// In SQL, `locate('an', 'banana', 3)` is `4`. A string for `part` is text.
    position(part: text, string);
    /// The number or interval itself; also written `+x`.
    ///
    /// In SQL, `positive(-4)` is `-4`.
    positive(value);
    /// x to the power of y.
    ///
    /// In SQL, `pow(9, 0.5)` is `3.0`.
    pow(base, exponent);
    /// x to the power of y.
    ///
    /// In SQL, `pow(9, 0.5)` is `3.0`.
    power(base, exponent);
    /// `format_string(format, ...)`: the format with the arguments in place of its conversions, as in Java's Formatter.
    ///
    /// In SQL, `format_string('%-5s|%04d|%,.2f', 'ab', 7, 1234.5D)` is `ab   |0007|1,234.50`. A string for `format` is text.
    printf(format: text, values: list);
    /// The quarter of a date, from 1 to 4.
    ///
    /// In SQL, `quarter(DATE'2024-10-01')` is `4`.
    quarter(date);
    /// The string in single quotes, with a backslash before each that it contains.
    ///
    /// In SQL, `quote("it's")` is `'it\'s'`.
    quote(string);
    /// An angle in degrees as radians.
    ///
    /// In SQL, `radians(90) / pi()` is `0.5`.
    radians(value);
    /// Ends the query with an error that has the given message.
    ///
    /// In SQL, `if(1 < 2, 'fine', raise_error('never'))` is `fine`. A string for `message` is text.
    raise_error(message: text);
    /// `rand([seed])`: a random double, at least 0 and below 1.
    ///
    /// In SQL, `rand(0)` is `0.7604953758285915`.
    rand();
    /// `randn([seed])`: a random double from the standard normal distribution.
    ///
    /// In SQL, `randn(1)` is `1.6845611254444919`.
    randn();
    /// `rand([seed])`: a random double, at least 0 and below 1.
    ///
    /// In SQL, `rand(0)` is `0.7604953758285915`.
    random();
    /// `randstr(length[, seed])`: a random string of ASCII letters and digits.
    ///
    /// In SQL, `randstr(3, 2)` is `sWM`.
    randstr(length);
    /// One more than the number of rows that sort before the row.
    ///
    /// In SQL, `rank() OVER (ORDER BY x) FROM VALUES (7), (7), (9) AS t(x) QUALIFY x = 9` is `3`.
    rank();
    /// `aggregate(array, start, (state, element) -> next[, state -> result])`: the state after all the elements.
    ///
    /// In SQL, `aggregate(array(1, 2, 3), 0, (n, digit) -> n * 10 + digit)` is `123`.
    reduce(array, start, merge: binary);
    /// `reflect(class, method, ...)`: the result of a static Java method as a string. It knows those of UUID, URLEncoder and URLDecoder, and the usual ones of Math, Integer, Long and String.
    ///
    /// In SQL, `reflect('java.lang.Integer', 'toHexString', 255)` is `ff`.
    reflect(values: list);
    /// Whether a Java regular expression matches some part of the string.
    ///
    /// In SQL, `'tinder42' RLIKE '[a-z]+[0-9]'` is `true`. A string for `pattern` is text.
    regexp(string, pattern: text);
    /// How often the pattern matches in the string.
    ///
    /// In SQL, `regexp_count('banana', 'an')` is `2`. A string for `pattern` is text.
    regexp_count(string, pattern: text);
    /// `regexp_extract(text, pattern[, group])`: that group, or group 1, of the first match; '' if there is none.
    ///
    /// In SQL, `regexp_extract('3x40', '([0-9]+)x([0-9]+)', 2)` is `40`. A string for `pattern` is text.
    regexp_extract(string, pattern: text, group);
    /// `regexp_extract_all(text, pattern[, group])`: that group, or group 1, of each match.
    ///
    /// In SQL, `regexp_extract_all('a=1, b=2', '([a-z])=')` is `[a, b]`. A string for `pattern` is text.
    regexp_extract_all(string, pattern: text, group);
    /// The position of the first match, from 1; 0 if there is none.
    ///
    /// In SQL, `regexp_instr('banana', 'n.')` is `3`. A string for `pattern` is text.
    regexp_instr(string, pattern: text);
    /// Whether a Java regular expression matches some part of the string.
    ///
    /// In SQL, `'tinder42' RLIKE '[a-z]+[0-9]'` is `true`. A string for `pattern` is text.
    regexp_like(string, pattern: text);
    /// `regexp_replace(text, pattern, replacement[, position])`: replaces each match; `$1` stands for group 1.
    ///
    /// In SQL, `regexp_replace('3x40', '([0-9]+)x([0-9]+)', '$2 by $1')` is `40 by 3`. A string for `pattern` or `replacement` is text.
    regexp_replace(string, pattern: text, replacement: text);
    /// The first match; NULL if there is none or it is empty.
    ///
    /// In SQL, `regexp_substr('room 101', '[0-9]+')` is `101`. A string for `pattern` is text.
    regexp_substr(string, pattern: text);
    /// `regr_avgx(y, x)`: the mean of x where y is not NULL.
    ///
    /// In SQL, `regr_avgx(y, x) FROM VALUES (1, 3), (NULL, 2) AS t(y, x)` is `3.0`.
    regr_avgx(y, x);
    /// `regr_avgy(y, x)`: the mean of y where x is not NULL.
    ///
    /// In SQL, `regr_avgy(y, x) FROM VALUES (1.5, 3), (2.5, NULL) AS t(y, x)` is `1.50000`.
    regr_avgy(y, x);
    /// The number of pairs of numbers in which neither is NULL.
    ///
    /// In SQL, `regr_count(y, x) FROM VALUES (1, 0), (NULL, 2) AS t(y, x)` is `1`.
    regr_count(y, x);
    /// `regr_intercept(y, x)`: the y at which the least-squares line has an x of 0.
    ///
    /// In SQL, `regr_intercept(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)` is `1.0`.
    regr_intercept(y, x);
    /// `regr_r2(y, x)`: the share of y's variance that the least-squares line explains.
    ///
    /// In SQL, `regr_r2(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)` is `1.0`.
    regr_r2(y, x);
    /// `regr_slope(y, x)`: the slope of the least-squares line through the pairs.
    ///
    /// In SQL, `regr_slope(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)` is `4.0`.
    regr_slope(y, x);
    /// `regr_sxx(y, x)`: the sum of the squared distances of x to its mean, over the pairs.
    ///
    /// In SQL, `regr_sxx(y, x) FROM VALUES (1, 0), (9, 2), (NULL, 7) AS t(y, x)` is `2.0`.
    regr_sxx(y, x);
    /// `regr_sxy(y, x)`: the sum of the products of both distances to the means.
    ///
    /// In SQL, `regr_sxy(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)` is `8.0`.
    regr_sxy(y, x);
    /// `regr_syy(y, x)`: the sum of the squared distances of y to its mean, over the pairs.
    ///
    /// In SQL, `regr_syy(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)` is `32.0`.
    regr_syy(y, x);
    /// The string n times over.
    ///
    /// In SQL, `repeat('ab', 3)` is `ababab`.
    repeat(string, count);
    /// `replace(text, part[, replacement])`: the text with each occurrence of the part replaced, or removed.
    ///
    /// In SQL, `replace('banana', 'an', 'o')` is `booa`. A string for `search` or `replacement` is text.
    replace(string, search: text, replacement: text);
    /// The characters of a string, or the elements of an array, from last to first.
    ///
    /// In SQL, `reverse('größer')` is `reßörg`.
    reverse(value);
    /// The last n characters.
    ///
    /// In SQL, `right('größer', 3)` is `ßer`.
    right(string, length);
    /// The nearest whole double; a tie goes to the even one.
    ///
    /// In SQL, `rint(2.5)` is `2.0`.
    rint(value);
    /// Whether a Java regular expression matches some part of the string.
    ///
    /// In SQL, `'tinder42' RLIKE '[a-z]+[0-9]'` is `true`. A string for `pattern` is text.
    rlike(string, pattern: text);
    /// `round(x[, digits])`: the nearest number with that many digits after the point; a tie goes away from zero.
    ///
    /// In SQL, `round(2.345, 2)` is `2.35`.
    round(value, scale);
    /// The row's position in its partition, from 1.
    ///
    /// In SQL, `row_number() OVER (ORDER BY x) FROM VALUES (9), (7) AS t(x) ORDER BY x DESC LIMIT 1` is `2`.
    row_number();
    /// `rpad(text, length[, pad])`: the text cut to the length, or filled up to it at its end.
    ///
    /// In SQL, `rpad('é', 4, 'xy')` is `éxyx`. A string for `padding` is text.
    rpad(string, length, padding: text);
    /// `rtrim([characters, ]text)`: the text without those characters, or spaces, at its end.
    ///
    /// In SQL, `rtrim('0', '00100')` is `001`.
    rtrim(string);
    /// `schema_of_avro(schema[, options])`: the type that `from_avro` gives, as SQL writes it.
    ///
    /// In SQL, `schema_of_avro('["int", "string"]')` is `STRUCT<member0: INT, member1: STRING>`.
    schema_of_avro(value);
    /// `schema_of_csv(record[, options])`: the type of a constant CSV record, as SQL writes it.
    ///
    /// In SQL, `schema_of_csv('2.5,true')` is `STRUCT<_c0: DOUBLE, _c1: BOOLEAN>`. A string for `example` is text.
    schema_of_csv(example: text);
    /// `schema_of_json(json[, options])`: the type of a constant JSON text, as SQL writes it.
    ///
    /// In SQL, `schema_of_json('{"b": [1, 2.5], "a": true}')` is `STRUCT<a: BOOLEAN, b: ARRAY<DOUBLE>>`. A string for `example` is text.
    schema_of_json(example: text);
    /// The type of the value in a variant.
    ///
    /// In SQL, `schema_of_variant(parse_json('{"b": [1, "x"], "a": 2.5}'))` is `OBJECT<a: DECIMAL(2,1), b: ARRAY<VARIANT>>`.
    schema_of_variant(value);
    /// The type that covers the values in all of the variants.
    ///
    /// In SQL, `schema_of_variant_agg(parse_json(j)) FROM VALUES ('[]'), ('[1e0]'), ('[2]') t(j)` is `ARRAY<DOUBLE>`.
    schema_of_variant_agg(value);
    /// `schema_of_xml(xml[, options])`: the type of a constant element, as SQL writes it.
    ///
    /// In SQL, `schema_of_xml('<r id="7"><n>1</n><n>2.5</n></r>')` is `STRUCT<_id: BIGINT, n: ARRAY<DOUBLE>>`.
    schema_of_xml(value);
    /// 1 / cos(x).
    ///
    /// In SQL, `sec(pi())` is `-1.0`.
    sec(value);
    /// The whole seconds of a timestamp or time.
    ///
    /// In SQL, `second(TIMESTAMP'2024-02-29 13:14:15.9')` is `15`.
    second(timestamp);
    /// `sentences(text[, language[, country]])`: the words of each sentence, by rules that are the same for all languages.
    ///
    /// In SQL, `sentences('It is 3.5 m long. Is it?')` is `[[It, is, 3.5, m, long], [Is, it]]`.
    sentences(string);
    /// `sequence(start, stop[, step])`: the integers, dates or timestamps from start up to and with stop; the default step is 1 or a day, toward stop.
    ///
    /// In SQL, `sequence(3, 1)` is `[3, 2, 1]`.
    sequence(start, stop);
    /// The name of the operating system's user who runs the query; NULL if it has none.
    ///
    /// In SQL, `current_user() <=> session_user()` is `true`.
    session_user();
    /// `session_window(time, gap)`: as a grouping key, the span of a run of rows, each within the gap of an earlier one.
    ///
    /// In SQL, `count(*) FROM range(3) GROUP BY session_window(timestamp(id * 50), '1 minute')` is `3`. A string for `gap` is text.
    session_window(time, gap: text);
    /// The SHA-1 digest, in hexadecimal digits.
    ///
    /// In SQL, `sha1('abc')` is `a9993e364706816aba3e25717850c26c9cd0d89d`.
    sha(value);
    /// The SHA-1 digest, in hexadecimal digits.
    ///
    /// In SQL, `sha1('abc')` is `a9993e364706816aba3e25717850c26c9cd0d89d`.
    sha1(value);
    /// The SHA-2 digest of 224, 256 (also written 0), 384 or 512 bits; NULL for another size.
    ///
    /// In SQL, `sha2('abc', 224)` is `23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7`.
    sha2(value, bits);
    /// The int or bigint with its bits moved up, by a count modulo its width.
    ///
    /// In SQL, `3 << 4` is `48`.
    shiftleft(value, bits);
    /// The int or bigint with its bits moved down, keeping its sign.
    ///
    /// In SQL, `-48 >> 4` is `-3`.
    shiftright(value, bits);
    /// The int or bigint with its bits moved down, and zeros moved in.
    ///
    /// In SQL, `-1 >>> 28` is `15`.
    shiftrightunsigned(value, bits);
    /// `shuffle(array[, seed])`: the elements in a random order.
    ///
    /// In SQL, `sort_array(shuffle(array(2, 3, 1)))` is `[1, 2, 3]`.
    shuffle(array);
    /// -1.0, 0.0 or 1.0, as the number or interval is negative, zero or positive.
    ///
    /// In SQL, `sign(-7)` is `-1.0`.
    sign(value);
    /// -1.0, 0.0 or 1.0, as the number or interval is negative, zero or positive.
    ///
    /// In SQL, `sign(-7)` is `-1.0`.
    signum(value);
    /// The sine of an angle in radians.
    ///
    /// In SQL, `sin(pi() / 2)` is `1.0`.
    sin(value);
    /// The hyperbolic sine.
    ///
    /// In SQL, `round(sinh(ln(2)), 9)` is `0.75`.
    sinh(value);
    /// The number of elements or entries; outside ANSI mode, -1 for NULL.
    ///
    /// In SQL, `size(array(7, 8, NULL))` is `3`.
    size(value);
    /// How lopsided a population is; NULL if it does not vary.
    ///
    /// In SQL, `round(skewness(x), 9) FROM VALUES (0), (0), (0), (0), (5) AS t(x)` is `1.5`.
    skewness(value);
    /// `slice(array, start, count)`: so many elements from a position, from 1 or back from -1.
    ///
    /// In SQL, `slice(array(1, 2, 3, 4), -3, 2)` is `[2, 3]`.
    slice(array, start, length);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `smallint(true)` is `1`.
    smallint(value);
    /// Whether any value is true.
    ///
    /// In SQL, `bool_or(x) FROM VALUES (true), (false) AS t(x)` is `true`.
    some(condition);
    /// `sort_array(array[, ascending])`: the array in order, with NULL as its least value.
    ///
    /// In SQL, `sort_array(array(3, NULL, 1))` is `[null, 1, 3]`.
    sort_array(array);
    /// The Soundex code of an English name; the string itself unless it starts with a letter from A to Z.
    ///
    /// In SQL, `soundex('Ashcraft')` is `A261`.
    soundex(string);
    /// A string of n spaces.
    ///
    /// In SQL, `concat('a', space(2), 'b')` is `a  b`.
    space(count);
    /// The number of the partition that the row is in, from 0.
    ///
    /// In SQL, `spark_partition_id()` is `0`.
    spark_partition_id();
    /// `split(text, pattern[, limit])`: the pieces between the matches, at most `limit` if that is positive.
    ///
    /// In SQL, `split('a1b22c', '[0-9]+')` is `[a, b, c]`. A string for `pattern` is text.
    split(string, pattern: text);
    /// `split_part(text, delimiter, n)`: the nth piece, from 1 or from the end if negative; '' if there are fewer.
    ///
    /// In SQL, `split_part('a::b::c', '::', 2)` is `b`. A string for `delimiter` is text.
    split_part(string, delimiter: text, number);
    /// A row for each `keyword` of Spark SQL, with whether it is `reserved`.
    ///
    /// In SQL, `reserved FROM sql_keywords() WHERE keyword = 'SELECT'` is `false`.
    sql_keywords();
    /// The square root, as a double; NaN for a negative number.
    ///
    /// In SQL, `sqrt(6.25)` is `2.5`.
    sqrt(value);
    /// `stack(n, value, ...)`: the values laid out row by row in n rows, padded with NULLs.
    ///
    /// In SQL, `col0 FROM stack(2, 1, 'a', 2) WHERE col1 IS NULL` is `2`.
    stack(rows, values: list);
    /// Whether the first string or binary value starts with the second.
    ///
    /// In SQL, `startswith('tinder', 'tin')` is `true`.
    startswith(string, prefix);
    /// The standard deviation of a sample; NULL for fewer than two values.
    ///
    /// In SQL, `stddev(x) FROM VALUES (1), (4), (7) AS t(x)` is `3.0`.
    std(value);
    /// The standard deviation of a sample; NULL for fewer than two values.
    ///
    /// In SQL, `stddev(x) FROM VALUES (1), (4), (7) AS t(x)` is `3.0`.
    stddev(value);
    /// The standard deviation of a whole population.
    ///
    /// In SQL, `stddev_pop(x) FROM VALUES (1), (5) AS t(x)` is `2.0`.
    stddev_pop(value);
    /// The standard deviation of a sample; NULL for fewer than two values.
    ///
    /// In SQL, `stddev(x) FROM VALUES (1), (4), (7) AS t(x)` is `3.0`.
    stddev_samp(value);
    /// `str_to_map(text[, between_entries[, after_key]])`: the text cut into a map at two regular expressions, by default `,` and `:`.
    ///
    /// In SQL, `str_to_map('a:1,b')` is `{a -> 1, b -> null}`.
    str_to_map(string);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `string(array(1, NULL))` is `[1, null]`.
    string(value);
    /// listagg(x\[, separator\]) \[WITHIN GROUP (ORDER BY ...)\]: the strings or binary values that are not NULL, joined.
    ///
    /// In SQL, `listagg(x, '+') FROM VALUES ('b'), (NULL), ('a') AS t(x)` is `b+a`.
    string_agg(value);
    /// A struct of the arguments.
    ///
    /// In SQL, `struct(1, 'a')` is `{1, a}`.
    r#struct(values: list);
    /// `substring(text, start[, length])`: characters or bytes from a position that counts from 1, or from the end if negative.
    ///
    /// In SQL, `substring('firesteel', 5, 3)` is `ste`.
    substr(string, start, length);
    /// `substring(text, start[, length])`: characters or bytes from a position that counts from 1, or from the end if negative.
    ///
    /// In SQL, `substring('firesteel', 5, 3)` is `ste`.
    substring(string, start, length);
    /// `substring_index(text, delimiter, n)`: what precedes the nth delimiter, or follows the nth last if n is negative.
    ///
    /// In SQL, `substring_index('a.b.c', '.', -2)` is `b.c`. A string for `delimiter` is text.
    substring_index(string, delimiter: text, count);
    /// The sum of numbers or intervals; NULL if there are none.
    ///
    /// In SQL, `sum(x) FROM VALUES (1.5), (NULL), (2.25) AS t(x)` is `3.75`.
    sum(value);
    /// The tangent of an angle in radians.
    ///
    /// In SQL, `round(tan(pi() / 4), 9)` is `1.0`.
    tan(value);
    /// The hyperbolic tangent.
    ///
    /// In SQL, `tanh(100)` is `1.0`.
    tanh(value);
    /// A theta sketch of the values that are in the first and not in the second.
    ///
    /// In SQL, `theta_sketch_estimate(theta_difference(theta_sketch_agg(id), theta_sketch_agg(id + 3))) FROM range(5)` is `3`.
    theta_difference(value1, value2);
    /// The intersection of two theta sketches.
    ///
    /// In SQL, `theta_sketch_estimate(theta_intersection(theta_sketch_agg(id), theta_sketch_agg(id + 3))) FROM range(5)` is `2`.
    theta_intersection(value1, value2);
    /// The intersection of theta sketches.
    ///
    /// In SQL, `theta_sketch_estimate(theta_intersection_agg(s)) FROM (SELECT theta_sketch_agg(id % 4) AS s FROM range(6) GROUP BY id < 3)` is `2`.
    theta_intersection_agg(value);
    /// `theta_sketch_agg(x[, lgNomEntries])`: a theta sketch of the distinct values, with up to 2 to the power of lgNomEntries (4 to 26, by default 12) hashes.
    ///
    /// In SQL, `theta_sketch_estimate(theta_sketch_agg(id % 40)) FROM range(100)` is `40`.
    theta_sketch_agg(value);
    /// The number of distinct values that a theta sketch stands for, as an estimate.
    ///
    /// In SQL, `theta_sketch_estimate(theta_sketch_agg(id / 2)) FROM range(7)` is `7`.
    theta_sketch_estimate(value);
    /// `theta_union(a, b[, lgNomEntries])`: the union of two theta sketches.
    ///
    /// In SQL, `theta_sketch_estimate(theta_union(theta_sketch_agg(id), theta_sketch_agg(id + 3))) FROM range(5)` is `8`.
    theta_union(value1, value2);
    /// `theta_union_agg(sketch[, lgNomEntries])`: the union of theta sketches.
    ///
    /// In SQL, `theta_sketch_estimate(theta_union_agg(s)) FROM (SELECT theta_sketch_agg(id % 4) AS s FROM range(6) GROUP BY id < 3)` is `4`.
    theta_union_agg(value);
    /// Casts the value to a time of day.
    ///
    /// In SQL, `time('7:05')` is `07:05:00`.
    time(value);
    /// `time_bucket(size, x[, origin])`: the start of the timestamp's bucket, where buckets of the interval's size begin at origin or in 1970.
    ///
    /// In SQL, `time_bucket(INTERVAL 20 MINUTES, TIMESTAMP'2024-02-29 13:59:00')` is `2024-02-29 13:40:00`.
    time_bucket(size, time);
    /// `time_diff(unit, start, end)`: the whole units, from 'MICROSECOND' to 'HOUR', between two times.
    ///
    /// In SQL, `time_diff('hour', TIME'13:30:00', TIME'10:00:00')` is `-3`. A string for `unit` is text.
    time_diff(unit: text, start, end);
    /// The time that many microseconds after midnight.
    ///
    /// In SQL, `time_from_micros(20)` is `00:00:00.00002`.
    time_from_micros(value);
    /// The time that many milliseconds after midnight.
    ///
    /// In SQL, `time_from_millis(60001)` is `00:01:00.001`.
    time_from_millis(value);
    /// The time that many seconds after midnight.
    ///
    /// In SQL, `time_from_seconds(3600.5)` is `01:00:00.5`.
    time_from_seconds(value);
    /// The whole microseconds from midnight to a time.
    ///
    /// In SQL, `time_to_micros(TIME'00:00:01.0029')` is `1002900`.
    time_to_micros(value);
    /// The whole milliseconds from midnight to a time.
    ///
    /// In SQL, `time_to_millis(TIME'00:00:01.0029')` is `1002`.
    time_to_millis(value);
    /// The seconds from midnight to a time, with six digits of their fraction.
    ///
    /// In SQL, `time_to_seconds(TIME'00:02:01.5')` is `121.500000`.
    time_to_seconds(value);
    /// `time_trunc(unit, time)`: the start of the time's unit, from 'MICROSECOND' to 'HOUR'.
    ///
    /// In SQL, `time_trunc('minute', TIME'13:14:59.9')` is `13:14:00`. A string for `unit` is text.
    time_trunc(unit: text, time);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `timestamp(90)` is `1970-01-01 00:01:30`.
    timestamp(value);
    /// The instant that many microseconds after 1970 UTC.
    ///
    /// In SQL, `timestamp_micros(5)` is `1970-01-01 00:00:00.000005`.
    timestamp_micros(value);
    /// The instant that many milliseconds after 1970 UTC.
    ///
    /// In SQL, `timestamp_millis(-1)` is `1969-12-31 23:59:59.999`.
    timestamp_millis(value);
    /// The instant that many seconds after 1970 UTC.
    ///
    /// In SQL, `timestamp_seconds(61.25)` is `1970-01-01 00:01:01.25`.
    timestamp_seconds(seconds);
    /// `timestampadd(unit, count, x)`: the timestamp, later by that many of a unit from MICROSECOND to YEAR.
    ///
    /// In SQL, `timestampadd(QUARTER, 1, TIMESTAMP'2024-01-31 08:00:00')` is `2024-04-30 08:00:00`. A string for `unit` is text.
    timestampadd(unit: text, quantity, timestamp);
    /// `timestampdiff(unit, start, end)`: how many whole units the clock moves from start to end.
    ///
    /// In SQL, `timestampdiff(WEEK, DATE'2024-02-01', DATE'2024-02-28')` is `3`. A string for `unit` is text.
    timestampdiff(unit: text, start, end);
    /// Casts the value to the type of this name.
    ///
    /// In SQL, `tinyint('-8')` is `-8`.
    tinyint(value);
    /// `to_avro(value[, schema])`: the value in Avro's binary encoding.
    ///
    /// In SQL, `hex(to_avro('foo', '["null", "string"]'))` is `0206666F6F`.
    to_avro(value);
    /// The bytes in base 32.
    ///
    /// In SQL, `to_base32('hi')` is `NBUQ====`.
    to_base32(value);
    /// `to_binary(text[, format])`: the bytes that the text stands for in 'hex' (the default), 'base64' or 'utf-8'.
    ///
    /// In SQL, `to_binary('aGk=', 'base64')` is `hi`.
    to_binary(string);
    /// A number in a format of `to_number`, a date or time in one of `date_format`, or bytes in 'hex', 'base64' or 'utf-8'.
    ///
    /// In SQL, `to_char(-1250.5, '9,999.99PR')` is `<1,250.50>`. A string for `format` is text.
    to_char(value, format: text);
    /// `to_csv(struct[, options])`: the fields as a CSV record.
    ///
    /// In SQL, `to_csv(struct(1, NULL, 'a,b'))` is `1,,"a,b"`.
    to_csv(value);
    /// `to_date(text[, pattern])`: the date that a Java datetime pattern, or else a cast, reads.
    ///
    /// In SQL, `to_date('29.2.24', 'd.M.yy')` is `2024-02-29`.
    to_date(value);
    /// `to_json(value[, options])`: a struct, array, map or variant as JSON, without NULL fields.
    ///
    /// In SQL, `to_json(named_struct('a', array(1.5, NULL), 'b', NULL))` is `{"a":[1.5,null]}`.
    to_json(value);
    /// The decimal that a string stands for in a format of 0, 9, G or comma, D or point, $, S, MI and PR.
    ///
    /// In SQL, `to_number('$1,250.5-', '$9,999.99S')` is `-1250.50`. A string for `format` is text.
    to_number(value, format: text);
    /// `to_protobuf(struct, message, descriptors)`: the reverse of `from_protobuf`.
    ///
    /// In SQL, `hex(to_protobuf(struct(7 AS n), 'M', X'0A130A016D220E0A014D12090A016E180120012805'))` is `0807`.
    to_protobuf(value1, value2);
    /// `to_time(text[, pattern])`: the time of day that a Java datetime pattern, or else a cast, reads.
    ///
    /// In SQL, `to_time('7:30 pm', 'h:mm a')` is `19:30:00`.
    to_time(text);
    /// `to_timestamp(text[, pattern])`: the instant that a Java datetime pattern, or else a cast, reads.
    ///
    /// In SQL, `to_timestamp('2024-060 9 +02', 'y-D H X')` is `2024-02-29 07:00:00`.
    to_timestamp(value);
    /// `to_timestamp(text[, pattern])`: the instant that a Java datetime pattern, or else a cast, reads.
    ///
    /// In SQL, `to_timestamp('2024-060 9 +02', 'y-D H X')` is `2024-02-29 07:00:00`.
    to_timestamp_ltz(value);
    /// Like `to_timestamp`, for a timestamp without a time zone.
    ///
    /// In SQL, `to_timestamp_ntz('2024-060 9 +02', 'y-D H X')` is `2024-02-29 09:00:00`.
    to_timestamp_ntz(value);
    /// `to_unix_timestamp(x[, pattern])`: the seconds from 1970 UTC to a timestamp, a date or text.
    ///
    /// In SQL, `to_unix_timestamp('3 Jan 1970', 'd MMM y')` is `172800`.
    to_unix_timestamp(value);
    /// `to_utc_timestamp(x, zone)`: the timestamp, moved back by the zone's offset from UTC.
    ///
    /// In SQL, `to_utc_timestamp('2024-01-01 12:00:00', 'Europe/Paris')` is `2024-01-01 11:00:00`. A string for `zone` is text.
    to_utc_timestamp(timestamp, zone: text);
    /// A number in a format of `to_number`, a date or time in one of `date_format`, or bytes in 'hex', 'base64' or 'utf-8'.
    ///
    /// In SQL, `to_char(-1250.5, '9,999.99PR')` is `<1,250.50>`. A string for `format` is text.
    to_varchar(value, format: text);
    /// A struct, a map with string keys or an array as a variant.
    ///
    /// In SQL, `to_variant_object(named_struct('b', 1, 'a', map('k', true)))` is `{"a":{"k":true},"b":1}`.
    to_variant_object(value);
    /// `to_xml(value[, options])`: a struct or variant as an element, without NULL fields.
    ///
    /// In SQL, `to_xml(named_struct('_id', 7, '_VALUE', 'x'))` is `<ROW id="7">x</ROW>`.
    to_xml(value);
    /// `transform(array, (element[, index]) -> value)`: an array of the values.
    ///
    /// In SQL, `transform(array(10, 20), (x, i) -> x + i)` is `[10, 21]`.
    transform(array, function: unary);
    /// `transform_keys(map, (key, value) -> key)`: the map under new keys, which must differ.
    ///
    /// In SQL, `transform_keys(map('a', 1), (k, v) -> k || v)` is `{a1 -> 1}`.
    transform_keys(map, function: binary);
    /// `transform_values(map, (key, value) -> value)`: the map with new values.
    ///
    /// In SQL, `transform_values(map('a', 1), (k, v) -> v * 2)` is `{a -> 2}`.
    transform_values(map, function: binary);
    /// `translate(text, from, to)`: replaces each character of `from` with its counterpart in `to`, or with nothing.
    ///
    /// In SQL, `translate('1.234,5 €', ',. €', '.')` is `1234.5`. A string for `from` or `to` is text.
    translate(string, from: text, to: text);
    /// `trim([characters, ]text)`: the text without those characters, or spaces, at either end.
    ///
    /// In SQL, `trim('  a b ')` is `a b`.
    trim(string);
    /// `trunc(date, unit)`: the first day of the date's 'WEEK', 'MONTH', 'QUARTER' or 'YEAR'; NULL for another unit.
    ///
    /// In SQL, `trunc(DATE'2024-02-29', 'week')` is `2024-02-26`. A string for `unit` is text.
    trunc(date, unit: text);
    /// Like `+`, but NULL on overflow.
    ///
    /// In SQL, `try_add(127Y, 1Y) IS NULL` is `true`.
    try_add(left, right);
    /// Like `aes_decrypt`, but NULL if the input cannot be decrypted.
    ///
    /// In SQL, `try_aes_decrypt(aes_encrypt('flint', repeat('k', 16)), repeat('x', 16)) IS NULL` is `true`.
    try_aes_decrypt(input, key);
    /// Like `avg`, but NULL on overflow.
    ///
    /// In SQL, `try_avg(x) FROM VALUES (2), (5) AS t(x)` is `3.5`.
    try_avg(value);
    /// Like `/`, but NULL on overflow and for a divisor of zero.
    ///
    /// In SQL, `try_divide(4, 0) IS NULL` is `true`.
    try_divide(left, right);
    /// Like `element_at`, but NULL for a position beyond the array.
    ///
    /// In SQL, `try_element_at(array(1), 2) IS NULL` is `true`. A string for `key` is text.
    try_element_at(collection, key: text);
    /// Like `make_interval`, but NULL on overflow.
    ///
    /// In SQL, `try_make_interval(200000000) IS NULL` is `true`.
    try_make_interval(years);
    /// Like `make_timestamp`, but NULL if a field is out of range.
    ///
    /// In SQL, `try_make_timestamp(2023, 2, 29, 0, 0, 0) IS NULL` is `true`.
    try_make_timestamp(year, month, day, hour, minute, second);
    /// Like `make_timestamp_ltz`, but NULL if a field is out of range.
    ///
    /// In SQL, `try_make_timestamp_ltz(2024, 1, 1, 24, 0, 0) IS NULL` is `true`.
    try_make_timestamp_ltz(year, month, day, hour, minute, second);
    /// Like `make_timestamp_ntz`, but NULL if a field is out of range.
    ///
    /// In SQL, `try_make_timestamp_ntz(2024, 0, 1, 0, 0, 0) IS NULL` is `true`.
    try_make_timestamp_ntz(year, month, day, hour, minute, second);
    /// Like `%`, but NULL for a divisor of zero.
    ///
    /// In SQL, `try_mod(9, 4)` is `1`.
    try_mod(left, right);
    /// Like `*`, but NULL on overflow.
    ///
    /// In SQL, `try_multiply(65536, 65536) IS NULL` is `true`.
    try_multiply(left, right);
    /// Like `parse_json`, but NULL if the text is not JSON.
    ///
    /// In SQL, `try_parse_json('[1,') IS NULL` is `true`.
    try_parse_json(value);
    /// Like `parse_url`, but NULL for a URL that is not valid.
    ///
    /// In SQL, `try_parse_url('https://example.org/a b', 'PATH') IS NULL` is `true`. A string for `part` is text.
    try_parse_url(url, part: text);
    /// Like `reflect`, but NULL where the method throws an exception.
    ///
    /// In SQL, `try_reflect('java.net.URLDecoder', 'decode', '100%') IS NULL` is `true`.
    try_reflect(values: list);
    /// Like `-`, but NULL on overflow.
    ///
    /// In SQL, `try_subtract(5, 7)` is `-2`.
    try_subtract(left, right);
    /// Like `sum`, but NULL on overflow.
    ///
    /// In SQL, `try_sum(x) IS NULL FROM VALUES (9e37BD), (9e37BD) AS t(x)` is `true`.
    try_sum(value);
    /// Like `to_binary`, but NULL for a malformed text or an unknown format.
    ///
    /// In SQL, `try_to_binary('xyz') IS NULL` is `true`.
    try_to_binary(string);
    /// Like `to_date`, but NULL for text that does not fit.
    ///
    /// In SQL, `try_to_date('29.2.23', 'd.M.yy') IS NULL` is `true`.
    try_to_date(value);
    /// Like `to_number`, but NULL if the string does not fit the format.
    ///
    /// In SQL, `try_to_number('12', '000') IS NULL` is `true`. A string for `format` is text.
    try_to_number(value, format: text);
    /// Like `to_time`, but NULL for text that does not fit.
    ///
    /// In SQL, `try_to_time('25:00') IS NULL` is `true`.
    try_to_time(text);
    /// Like `to_timestamp`, but NULL for text that does not fit.
    ///
    /// In SQL, `try_to_timestamp('noon') IS NULL` is `true`.
    try_to_timestamp(value);
    /// Like `url_decode`, but NULL if an escape is malformed.
    ///
    /// In SQL, `try_url_decode('100%') IS NULL` is `true`.
    try_url_decode(value);
    /// The string if its bytes are UTF-8, and else NULL.
    ///
    /// In SQL, `try_validate_utf8(X'C3') IS NULL` is `true`.
    try_validate_utf8(value);
    /// Like `variant_array_append`, but NULL if the path meets a value of another kind.
    ///
    /// In SQL, `try_variant_array_append(parse_json('{}'), '$', 1) IS NULL` is `true`.
    try_variant_array_append(value1, value2, value3);
    /// Like `variant_get`, but NULL for what cannot be cast.
    ///
    /// In SQL, `try_variant_get(parse_json('[1, "x"]'), '$', 'array<int>')` is `[1, null]`.
    try_variant_get(values: list);
    /// Like `variant_insert`, but NULL if the member exists or the path does not fit.
    ///
    /// In SQL, `try_variant_insert(parse_json('{"k": 0}'), '$.k', 5) IS NULL` is `true`.
    try_variant_insert(value1, value2, value3);
    /// Like `variant_set`, but NULL if the path meets a value of another kind.
    ///
    /// In SQL, `try_variant_set(parse_json('[1]'), '$.a', 2) IS NULL` is `true`.
    try_variant_set(value1, value2, value3);
    /// A tuple sketch without the keys that are in another.
    ///
    /// In SQL, `tuple_sketch_estimate_double(tuple_difference_double(tuple_sketch_agg_double(id, 1), tuple_sketch_agg_double(id + 3, 1))) FROM range(5)` is `3.0`.
    tuple_difference_double(value1, value2);
    /// A tuple sketch without the keys that are in another.
    ///
    /// In SQL, `tuple_sketch_estimate_integer(tuple_difference_integer(tuple_sketch_agg_integer(id, 1), tuple_sketch_agg_integer(id + 3, 1))) FROM range(5)` is `3.0`.
    tuple_difference_integer(value1, value2);
    /// A tuple sketch without the keys that are in a theta sketch.
    ///
    /// In SQL, `tuple_sketch_estimate_double(tuple_difference_theta_double(tuple_sketch_agg_double(id, 1), theta_sketch_agg(id + 3))) FROM range(5)` is `3.0`.
    tuple_difference_theta_double(value1, value2);
    /// A tuple sketch without the keys that are in a theta sketch.
    ///
    /// In SQL, `tuple_sketch_estimate_integer(tuple_difference_theta_integer(tuple_sketch_agg_integer(id, 1), theta_sketch_agg(id + 3))) FROM range(5)` is `3.0`.
    tuple_difference_theta_integer(value1, value2);
    /// `tuple_intersection_agg_double(sketch[, mode])`: the intersection of tuple sketches.
    ///
    /// In SQL, `tuple_sketch_estimate_double(tuple_intersection_agg_double(s)) FROM (SELECT tuple_sketch_agg_double(id % 4, 1) AS s FROM range(6) GROUP BY id < 3)` is `2.0`.
    tuple_intersection_agg_double(value);
    /// `tuple_intersection_agg_integer(sketch[, mode])`: the intersection of tuple sketches.
    ///
    /// In SQL, `tuple_sketch_estimate_integer(tuple_intersection_agg_integer(s)) FROM (SELECT tuple_sketch_agg_integer(id % 4, 1) AS s FROM range(6) GROUP BY id < 3)` is `2.0`.
    tuple_intersection_agg_integer(value);
    /// `tuple_intersection_double(a, b[, mode])`: the intersection of two tuple sketches.
    ///
    /// In SQL, `tuple_sketch_estimate_double(tuple_intersection_double(tuple_sketch_agg_double(id, 1), tuple_sketch_agg_double(id + 3, 1))) FROM range(5)` is `2.0`.
    tuple_intersection_double(value1, value2);
    /// `tuple_intersection_integer(a, b[, mode])`: the intersection of two tuple sketches.
    ///
    /// In SQL, `tuple_sketch_estimate_integer(tuple_intersection_integer(tuple_sketch_agg_integer(id, 1), tuple_sketch_agg_integer(id + 3, 1))) FROM range(5)` is `2.0`.
    tuple_intersection_integer(value1, value2);
    /// `tuple_intersection_theta_double(a, b[, mode])`: the intersection of a tuple sketch and a theta sketch.
    ///
    /// In SQL, `tuple_sketch_estimate_double(tuple_intersection_theta_double(tuple_sketch_agg_double(id, 1), theta_sketch_agg(id + 3))) FROM range(5)` is `2.0`.
    tuple_intersection_theta_double(value1, value2);
    /// `tuple_intersection_theta_integer(a, b[, mode])`: the intersection of a tuple sketch and a theta sketch.
    ///
    /// In SQL, `tuple_sketch_estimate_integer(tuple_intersection_theta_integer(tuple_sketch_agg_integer(id, 1), theta_sketch_agg(id + 3))) FROM range(5)` is `2.0`.
    tuple_intersection_theta_integer(value1, value2);
    /// `tuple_sketch_agg_double(key, summary[, lgNomEntries[, mode]])`: a tuple sketch of the distinct keys. The mode, 'sum', 'min', 'max' or 'alwaysone', combines the numbers of a key.
    ///
    /// In SQL, `tuple_sketch_estimate_double(tuple_sketch_agg_double(id % 3, id)) FROM range(9)` is `3.0`.
    tuple_sketch_agg_double();
    /// `tuple_sketch_agg_integer(key, summary[, lgNomEntries[, mode]])`: a tuple sketch of the distinct keys. The mode, 'sum', 'min', 'max' or 'alwaysone', combines the numbers of a key.
    ///
    /// In SQL, `tuple_sketch_estimate_integer(tuple_sketch_agg_integer(id % 3, id)) FROM range(9)` is `3.0`.
    tuple_sketch_agg_integer();
    /// The number of distinct keys that a tuple sketch stands for, as an estimate.
    ///
    /// In SQL, `tuple_sketch_estimate_double(tuple_sketch_agg_double('a', 1)) FROM range(9)` is `1.0`.
    tuple_sketch_estimate_double(value);
    /// The number of distinct keys that a tuple sketch stands for, as an estimate.
    ///
    /// In SQL, `tuple_sketch_estimate_integer(tuple_sketch_agg_integer('a', 1)) FROM range(9)` is `1.0`.
    tuple_sketch_estimate_integer(value);
    /// `tuple_sketch_summary_double(sketch[, mode])`: the sum, the least, the greatest or the count of the numbers that a tuple sketch has kept.
    ///
    /// In SQL, `tuple_sketch_summary_double(tuple_sketch_agg_double(id % 3, id), 'max') FROM range(6)` is `7.0`.
    tuple_sketch_summary_double(value);
    /// `tuple_sketch_summary_integer(sketch[, mode])`: the sum, the least, the greatest or the count of the numbers that a tuple sketch has kept.
    ///
    /// In SQL, `tuple_sketch_summary_integer(tuple_sketch_agg_integer(id % 3, id), 'max') FROM range(6)` is `7`.
    tuple_sketch_summary_integer(value);
    /// The share of all keys that a tuple sketch has kept.
    ///
    /// In SQL, `tuple_sketch_theta_double(tuple_sketch_agg_double(id, 1)) FROM range(9)` is `1.0`.
    tuple_sketch_theta_double(value);
    /// The share of all keys that a tuple sketch has kept.
    ///
    /// In SQL, `tuple_sketch_theta_integer(tuple_sketch_agg_integer(id, 1)) FROM range(9)` is `1.0`.
    tuple_sketch_theta_integer(value);
    /// `tuple_union_agg_double(child[, lgNomEntries[, mode]])`: the union of tuple sketches.
    ///
    /// In SQL, `tuple_sketch_estimate_double(tuple_union_agg_double(s)) FROM (SELECT tuple_sketch_agg_double(id % 4, 1) AS s FROM range(6) GROUP BY id < 3)` is `4.0`.
    tuple_union_agg_double();
    /// `tuple_union_agg_integer(child[, lgNomEntries[, mode]])`: the union of tuple sketches.
    ///
    /// In SQL, `tuple_sketch_estimate_integer(tuple_union_agg_integer(s)) FROM (SELECT tuple_sketch_agg_integer(id % 4, 1) AS s FROM range(6) GROUP BY id < 3)` is `4.0`.
    tuple_union_agg_integer();
    /// `tuple_union_double(first, second[, lgNomEntries[, mode]])`: the union of two tuple sketches.
    ///
    /// In SQL, `tuple_sketch_estimate_double(tuple_union_double(tuple_sketch_agg_double(id, 1), tuple_sketch_agg_double(id + 3, 1))) FROM range(5)` is `8.0`.
    tuple_union_double();
    /// `tuple_union_integer(first, second[, lgNomEntries[, mode]])`: the union of two tuple sketches.
    ///
    /// In SQL, `tuple_sketch_estimate_integer(tuple_union_integer(tuple_sketch_agg_integer(id, 1), tuple_sketch_agg_integer(id + 3, 1))) FROM range(5)` is `8.0`.
    tuple_union_integer();
    /// `tuple_union_theta_double(first, second[, lgNomEntries[, mode]])`: the union of a tuple sketch and a theta sketch.
    ///
    /// In SQL, `tuple_sketch_estimate_double(tuple_union_theta_double(tuple_sketch_agg_double(id, 1), theta_sketch_agg(id + 3))) FROM range(5)` is `8.0`.
    tuple_union_theta_double();
    /// `tuple_union_theta_integer(first, second[, lgNomEntries[, mode]])`: the union of a tuple sketch and a theta sketch.
    ///
    /// In SQL, `tuple_sketch_estimate_integer(tuple_union_theta_integer(tuple_sketch_agg_integer(id, 1), theta_sketch_agg(id + 3))) FROM range(5)` is `8.0`.
    tuple_union_theta_integer();
    /// The name of the value's type.
    ///
    /// In SQL, `typeof(1.50)` is `decimal(3,2)`.
    r#typeof(value);
    /// The string in upper case.
    ///
    /// In SQL, `upper('größe')` is `GRÖSSE`.
    ucase(string);
    /// The bytes that a string in base 64 stands for; characters outside its alphabet are skipped.
    ///
    /// In SQL, `unbase64('aGk=')` is `hi`.
    unbase64(string);
    /// The bytes that hexadecimal digits stand for; NULL if there is another character.
    ///
    /// In SQL, `unhex('6869')` is `hi`.
    unhex(string);
    /// `uniform(min, max[, seed])`: a random number between two constants, of their type.
    ///
    /// In SQL, `uniform(0, 100, 0)` is `76`.
    uniform(low, high);
    /// The days from 1970-01-01 to a date.
    ///
    /// In SQL, `unix_date(DATE'1970-02-01')` is `31`.
    unix_date(date);
    /// The microseconds from 1970 UTC to a timestamp.
    ///
    /// In SQL, `unix_micros(TIMESTAMP'1970-01-01 00:00:02.0019')` is `2001900`.
    unix_micros(timestamp);
    /// The milliseconds from 1970 UTC to a timestamp, rounded down.
    ///
    /// In SQL, `unix_millis(TIMESTAMP'1970-01-01 00:00:02.0019')` is `2001`.
    unix_millis(timestamp);
    /// The seconds from 1970 UTC to a timestamp, rounded down.
    ///
    /// In SQL, `unix_seconds(TIMESTAMP'1969-12-31 23:59:58.5')` is `-2`.
    unix_seconds(timestamp);
    /// `unix_timestamp([x[, pattern]])`: like `to_unix_timestamp`, and without arguments for now.
    ///
    /// In SQL, `unix_timestamp('1970-01-01 01:00:01')` is `3601`.
    unix_timestamp(value);
    /// The string in upper case.
    ///
    /// In SQL, `upper('größe')` is `GRÖSSE`.
    upper(string);
    /// The reverse of `url_encode`.
    ///
    /// In SQL, `url_decode('a+b%26%C3%A9')` is `a b&é`.
    url_decode(string);
    /// The string escaped as a value of an HTML form.
    ///
    /// In SQL, `url_encode('a b&é')` is `a+b%26%C3%A9`.
    url_encode(string);
    /// The name of the operating system's user who runs the query; NULL if it has none.
    ///
    /// In SQL, `current_user() <=> session_user()` is `true`.
    user();
    /// `uuid([seed])`: a random UUID of version 4.
    ///
    /// In SQL, `uuid() LIKE '________-____-4___-____-____________'` is `true`.
    uuid();
    /// The string if its bytes are UTF-8, and else an error.
    ///
    /// In SQL, `validate_utf8(X'C3A9')` is `é`.
    validate_utf8(value);
    /// The variance of a whole population.
    ///
    /// In SQL, `var_pop(x) FROM VALUES (1), (5) AS t(x)` is `4.0`.
    var_pop(value);
    /// The variance of a sample; NULL for fewer than two values.
    ///
    /// In SQL, `var_samp(x) FROM VALUES (1), (5) AS t(x)` is `8.0`.
    var_samp(value);
    /// The variance of a sample; NULL for fewer than two values.
    ///
    /// In SQL, `var_samp(x) FROM VALUES (1), (5) AS t(x)` is `8.0`.
    variance(value);
    /// `variant_array_append(v, path, val)`: the variant with the value at the end of the array at the path. It is unchanged if the path leads nowhere.
    ///
    /// In SQL, `variant_array_append(parse_json('{"k": []}'), '$.k', true)` is `{"k":[true]}`.
    variant_array_append(value1, value2, value3);
    /// `variant_delete(v, path, ...)`: the variant without what each path in turn leads to.
    ///
    /// In SQL, `variant_delete(parse_json('[5, 6, 7]'), '$[0]', '$[1]')` is `[6]`.
    variant_delete(values: list);
    /// In FROM, a row of `pos`, `key` and `value` for each member or element of a variant.
    ///
    /// In SQL, `key FROM variant_explode(parse_json('{"b": 1, "a": 2}')) WHERE pos = 1` is `b`.
    variant_explode(values: list);
    /// Like `variant_explode`, but a row of NULLs if there is no member or element.
    ///
    /// In SQL, `count(*) FROM variant_explode_outer(parse_json('7'))` is `1`.
    variant_explode_outer(values: list);
    /// `variant_get(v, path[, type])`: the value at a path of `$`, `.name`, `['name']` and `[0]`, cast to the type; NULL if there is none.
    ///
    /// In SQL, `variant_get(parse_json('{"a": ["7"]}'), '$.a[0]', 'int') + 1` is `8`.
    variant_get(values: list);
    /// `variant_insert(v, path, val)`: the variant with a new member at the path, or with a new element before the one there.
    ///
    /// In SQL, `variant_insert(parse_json('[1, 3]'), '$[1]', 2)` is `[1,2,3]`.
    variant_insert(value1, value2, value3);
    /// `variant_set(v, path, val[, create_if_missing])`: the variant with this value at the path. What the path lacks is made, unless the last argument is false.
    ///
    /// In SQL, `variant_set(parse_json('{"a": 1}'), '$.b[1]', 'x')` is `{"a":1,"b":[null,"x"]}`.
    variant_set(value1, value2, value3);
    /// `variant_strip_nulls(v[, include_arrays])`: the variant without null members at any depth, and without null elements unless the last argument is false.
    ///
    /// In SQL, `variant_strip_nulls(parse_json('[null, {"k": null}]'))` is `[{}]`.
    variant_strip_nulls(value);
    /// The mean of the vectors that have no NULL element.
    ///
    /// In SQL, `vector_avg(v) FROM VALUES (array(1F)), (NULL), (array(4F)) AS t(v)` is `[2.5]`.
    vector_avg(value);
    /// The cosine of the angle between two vectors; NULL if one has no length.
    ///
    /// In SQL, `vector_cosine_similarity(array(1F, 0F), array(3F, 4F))` is `0.6`.
    vector_cosine_similarity(left, right);
    /// The sum of the products of two vectors' elements.
    ///
    /// In SQL, `vector_inner_product(array(1F, 2F), array(3F, 4F))` is `11.0`.
    vector_inner_product(left, right);
    /// The Euclidean distance between two vectors.
    ///
    /// In SQL, `vector_l2_distance(array(1F, 1F), array(4F, 5F))` is `5.0`.
    vector_l2_distance(left, right);
    /// `vector_norm(vector[, degree])`: the norm of degree 1, 2 (the default) or infinity.
    ///
    /// In SQL, `vector_norm(array(5F, -12F))` is `13.0`.
    vector_norm(value);
    /// `vector_normalize(vector[, degree])`: the vector divided by its norm; NULL if that is 0.
    ///
    /// In SQL, `vector_normalize(array(1F, 3F), 1F)` is `[0.25, 0.75]`.
    vector_normalize(value);
    /// The sum of the vectors that have no NULL element.
    ///
    /// In SQL, `vector_sum(v) FROM VALUES (array(1F, 2F)), (array(4F, 0F)) AS t(v)` is `[5.0, 2.0]`.
    vector_sum(value);
    /// The version of firesteel.
    ///
    /// In SQL, `version() RLIKE '^[0-9]+[.][0-9]+[.][0-9]+'` is `true`.
    version();
    /// The day of the week, from 0 for Monday to 6 for Sunday.
    ///
    /// In SQL, `weekday(DATE'2024-02-29')` is `3`.
    weekday(date);
    /// The number of a date's ISO 8601 week.
    ///
    /// In SQL, `weekofyear(DATE'2021-01-03')` is `53`.
    weekofyear(date);
    /// `width_bucket(x, from, to, n)`: which of n equal buckets holds x; 0 before them and n + 1 after.
    ///
    /// In SQL, `width_bucket(35, 0, 100, 10)` is `4`.
    width_bucket(value, low, high, buckets);
    /// `window(time, duration[, slide[, offset]])`: the span of time, with a `start` and an `end`, that the row is in. The row is repeated if spans overlap.
    ///
    /// In SQL, `window.end FROM VALUES (TIMESTAMP '2024-05-01 10:07:00') t(at) GROUP BY window(at, '5 minutes')` is `2024-05-01 10:10:00`. A string for `duration` is text.
    window(time, duration: text);
    /// The last microsecond of a span that `window` or `session_window` gave.
    ///
    /// In SQL, `window_time(window) FROM range(1) GROUP BY window(timestamp(id), '1 hour')` is `1970-01-01 00:59:59.999999`.
    window_time(window);
    /// `xpath(xml, path)`: the values of the nodes that the path selects. That of an element is NULL.
    ///
    /// In SQL, `xpath('<a><b>x</b><b>y</b></a>', 'a/b/text()')` is `[x, y]`.
    xpath(value1, value2);
    /// `xpath_boolean(xml, path)`: whether the path is true, or selects a node.
    ///
    /// In SQL, `xpath_boolean('<a><b>3</b></a>', 'a[b > 2]')` is `true`.
    xpath_boolean(value1, value2);
    /// `xpath_double(xml, path)`: the path's value as a number, or else NaN.
    ///
    /// In SQL, `xpath_double('<a><b>1.5</b><b>2</b></a>', 'sum(a/b)')` is `3.5`.
    xpath_double(value1, value2);
    /// `xpath_float(xml, path)`: the path's value as a float, or else NaN.
    ///
    /// In SQL, `xpath_float('<a>1.5</a>', 'a * 3')` is `4.5`.
    xpath_float(value1, value2);
    /// `xpath_int(xml, path)`: the whole part of the path's value, or else 0.
    ///
    /// In SQL, `xpath_int('<a><b/><b/></a>', 'count(//b)')` is `2`.
    xpath_int(value1, value2);
    /// `xpath_long(xml, path)`: the whole part of the path's value, or else 0.
    ///
    /// In SQL, `xpath_long('<a>7.9</a>', 'a')` is `7`.
    xpath_long(value1, value2);
    /// `xpath_double(xml, path)`: the path's value as a number, or else NaN.
    ///
    /// In SQL, `xpath_double('<a><b>1.5</b><b>2</b></a>', 'sum(a/b)')` is `3.5`.
    xpath_number(value1, value2);
    /// `xpath_short(xml, path)`: the lowest 16 bits of what `xpath_int` gives.
    ///
    /// In SQL, `xpath_short('<a>x</a>', 'a')` is `0`.
    xpath_short(value1, value2);
    /// `xpath_string(xml, path)`: the text of the first node that the path selects.
    ///
    /// In SQL, `xpath_string('<a><b id="7">x</b></a>', '//b[@id = 7]')` is `x`.
    xpath_string(value1, value2);
    /// The 64-bit xxHash of the arguments, the same as Spark's.
    ///
    /// In SQL, `xxhash64(1Y, 1S, 1, 1L, true)` is `4171734311349655106`.
    xxhash64(values: list);
    /// The year of a date.
    ///
    /// In SQL, `year(DATE'2024-02-29')` is `2024`.
    year(date);
    /// The argument, or zero if it is NULL.
    ///
    /// In SQL, `zeroifnull(NULL)` is `0`.
    zeroifnull(value);
    /// `zip_with(left, right, (a, b) -> value)`: a value for each position, where the shorter array goes on with NULLs.
    ///
    /// In SQL, `zip_with(array(1, 2), array(10), (a, b) -> a + b)` is `[11, null]`.
    zip_with(left, right, merge: binary);
}
