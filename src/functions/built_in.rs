use super::{Column, IntoColumn, IntoColumns, built_in, lambda, named};

functions! {
    /// x
    grouping(key);
    /// x
    grouping_id();
    /// x
    window(time, duration: text);
    /// x
    session_window(time, gap: text);
    /// x
    abs(value);
    /// x
    acos(value);
    /// x
    acosh(value);
    /// x
    add_months(date, months);
    /// x
    aes_decrypt(input, key);
    /// x
    aes_encrypt(input, key);
    /// x
    aggregate(array, start, merge: binary);
    /// x
    and(left, right);
    /// x
    any(condition);
    /// x
    any_value(value);
    /// x
    approx_count_distinct(value);
    /// x
    approx_percentile(value, fraction);
    /// x
    array(values: list);
    /// x
    array_agg(value);
    /// x
    array_append(array, value: text);
    /// x
    array_compact(array);
    /// x
    array_contains(array, value: text);
    /// x
    array_distinct(array);
    /// x
    array_except(left, right);
    /// x
    array_insert(array, position, value: text);
    /// x
    array_intersect(left, right);
    /// x
    array_join(array, delimiter: text);
    /// x
    array_max(array);
    /// x
    array_min(array);
    /// x
    array_position(array, value: text);
    /// x
    array_prepend(array, value: text);
    /// x
    array_remove(array, value: text);
    /// x
    array_repeat(value, count);
    /// x
    array_size(array);
    /// x
    array_sort(array);
    /// x
    array_union(left, right);
    /// x
    arrays_overlap(left, right);
    /// x
    arrays_zip(values: list);
    /// x
    ascii(value);
    /// x
    asin(value);
    /// x
    asinh(value);
    /// x
    assert_true(condition);
    /// x
    atan(value);
    /// x
    atan2(y, x);
    /// x
    atanh(value);
    /// x
    avg(value);
    /// x
    base64(value);
    /// x
    bigint(value);
    /// x
    bin(value);
    /// x
    binary(value);
    /// x
    bit_and(value);
    /// x
    bit_count(value);
    /// x
    bit_get(value, position);
    /// x
    bit_length(value);
    /// x
    bit_or(value);
    /// x
    bit_xor(value);
    /// x
    bool_and(condition);
    /// x
    bool_or(condition);
    /// x
    boolean(value);
    /// x
    bround(value, scale);
    /// x
    btrim(string);
    /// x
    cardinality(value);
    /// x
    cbrt(value);
    /// x
    ceil(value);
    /// x
    ceiling(value);
    /// x
    char(value);
    /// x
    char_length(string);
    /// x
    character_length(string);
    /// x
    chr(value);
    /// x
    coalesce(values: list);
    /// x
    collect_list(value);
    /// x
    collect_set(value);
    /// x
    concat(values: list);
    /// x
    concat_ws(separator: text, values: list);
    /// x
    contains(string, part);
    /// x
    conv(number, from_base, to_base);
    /// x
    convert_timezone(target_zone: text, timestamp);
    /// x
    corr(left, right);
    /// x
    cos(value);
    /// x
    cosh(value);
    /// x
    cot(value);
    /// x
    count(value);
    /// x
    count_if(condition);
    /// x
    covar_pop(left, right);
    /// x
    covar_samp(left, right);
    /// x
    crc32(value);
    /// x
    csc(value);
    /// x
    cume_dist();
    /// x
    curdate();
    /// x
    current_date();
    /// x
    current_time();
    /// x
    current_timestamp();
    /// x
    current_timezone();
    /// x
    current_user();
    /// x
    date(value);
    /// x
    date_add(date, days);
    /// x
    date_diff(end, start);
    /// x
    date_format(value, format: text);
    /// x
    date_part(field: text, source);
    /// x
    date_sub(date, days);
    /// x
    date_trunc(unit: text, timestamp);
    /// x
    dateadd(date, days);
    /// x
    datediff(end, start);
    /// x
    datepart(field: text, source);
    /// x
    day(date);
    /// x
    dayname(date);
    /// x
    dayofmonth(date);
    /// x
    dayofweek(date);
    /// x
    dayofyear(date);
    /// x
    decimal(value);
    /// x
    decode(value, charset: text);
    /// x
    degrees(value);
    /// x
    dense_rank();
    /// x
    div(left, right);
    /// x
    double(value);
    /// x
    e();
    /// x
    element_at(collection, key: text);
    /// x
    elt(position, values: list);
    /// x
    encode(value, charset: text);
    /// x
    endswith(string, suffix);
    /// x
    equal_null(left, right);
    /// x
    every(condition);
    /// x
    exists(array, test: unary);
    /// x
    exp(value);
    /// x
    explode(collection);
    /// x
    explode_outer(collection);
    /// x
    expm1(value);
    /// x
    extract(field: text, source);
    /// x
    factorial(value);
    /// x
    filter(array, test: unary);
    /// x
    find_in_set(string, list);
    /// x
    first(value);
    /// x
    first_value(value);
    /// x
    flatten(array);
    /// x
    float(value);
    /// x
    floor(value);
    /// x
    forall(array, test: unary);
    /// x
    format_number(number, places: text);
    /// x
    format_string(format: text, values: list);
    /// x
    from_csv(string, schema: text);
    /// x
    from_json(string, schema: text);
    /// x
    from_unixtime(seconds);
    /// x
    from_utc_timestamp(timestamp, zone: text);
    /// x
    get(array, index);
    /// x
    get_json_object(json, path: text);
    /// x
    getbit(value, position);
    /// x
    greatest(values: list);
    /// x
    hash(values: list);
    /// x
    hex(value);
    /// x
    histogram_numeric(value, bins);
    /// x
    hour(timestamp);
    /// x
    hypot(left, right);
    /// x
    r#if(condition, then, otherwise);
    /// x
    ifnull(value, fallback);
    /// x
    ilike(string, pattern: text);
    /// x
    initcap(string);
    /// x
    inline(array);
    /// x
    inline_outer(array);
    /// x
    instr(string, part: text);
    /// x
    int(value);
    /// x
    isnan(value);
    /// x
    isnotnull(value);
    /// x
    isnull(value);
    /// x
    jaro_winkler_similarity(left, right);
    /// x
    json_tuple(json, fields: texts);
    /// x
    kurtosis(value);
    /// x
    lag(value, offset);
    /// x
    last(value);
    /// x
    last_day(date);
    /// x
    last_value(value);
    /// x
    lcase(string);
    /// x
    lead(value, offset);
    /// x
    least(values: list);
    /// x
    left(string, length);
    /// x
    len(string);
    /// x
    length(string);
    /// x
    levenshtein(left, right);
    /// x
    like(string, pattern: text);
    /// x
    listagg(value);
    /// x
    ln(value);
    /// x
    localtime();
    /// x
    localtimestamp();
    /// x
    locate(part: text, string);
    /// x
    log(value);
    /// x
    log10(value);
    /// x
    log1p(value);
    /// x
    log2(value);
    /// x
    lower(string);
    /// x
    lpad(string, length, padding: text);
    /// x
    ltrim(string);
    /// x
    make_date(year, month, day);
    /// x
    make_dt_interval();
    /// x
    make_interval();
    /// x
    make_time(hour, minute, second);
    /// x
    make_timestamp(year, month, day, hour, minute, second);
    /// x
    make_timestamp_ltz(year, month, day, hour, minute, second);
    /// x
    make_timestamp_ntz(year, month, day, hour, minute, second);
    /// x
    make_ym_interval();
    /// x
    map(values: list);
    /// x
    map_concat(values: list);
    /// x
    map_contains_key(map, key: text);
    /// x
    map_entries(map);
    /// x
    map_filter(map, test: binary);
    /// x
    map_from_arrays(keys, values);
    /// x
    map_keys(map);
    /// x
    map_values(map);
    /// x
    map_zip_with(left, right, merge: ternary);
    /// x
    mask(string);
    /// x
    max(value);
    /// x
    max_by(value, order);
    /// x
    md5(value);
    /// x
    mean(value);
    /// x
    median(value);
    /// x
    min(value);
    /// x
    min_by(value, order);
    /// x
    minute(timestamp);
    /// x
    r#mod(left, right);
    /// x
    mode(value);
    /// x
    monotonically_increasing_id();
    /// x
    month(date);
    /// x
    monthname(date);
    /// x
    months_between(end, start);
    /// x
    named_struct(values: list);
    /// x
    nanvl(value, fallback);
    /// x
    negative(value);
    /// x
    next_day(date, weekday: text);
    /// x
    not(condition);
    /// x
    now();
    /// x
    nth_value(value, offset);
    /// x
    ntile(buckets);
    /// x
    nullif(left, right);
    /// x
    nullifzero(value);
    /// x
    nvl(value, fallback);
    /// x
    nvl2(value, if_present, if_null);
    /// x
    octet_length(string);
    /// x
    or(left, right);
    /// x
    overlay(string, replacement, position);
    /// x
    parse_url(url, part: text);
    /// x
    percent_rank();
    /// x
    percentile(value, fraction);
    /// x
    percentile_approx(value, fraction);
    /// x
    pi();
    /// x
    pmod(left, right);
    /// x
    posexplode(collection);
    /// x
    posexplode_outer(collection);
    /// x
    position(part: text, string);
    /// x
    positive(value);
    /// x
    pow(base, exponent);
    /// x
    power(base, exponent);
    /// x
    printf(format: text, values: list);
    /// x
    quarter(date);
    /// x
    quote(string);
    /// x
    radians(value);
    /// x
    raise_error(message: text);
    /// x
    rand();
    /// x
    randn();
    /// x
    random();
    /// x
    rank();
    /// x
    reduce(array, start, merge: binary);
    /// x
    regexp(string, pattern: text);
    /// x
    regexp_count(string, pattern: text);
    /// x
    regexp_extract(string, pattern: text, group);
    /// x
    regexp_extract_all(string, pattern: text, group);
    /// x
    regexp_instr(string, pattern: text);
    /// x
    regexp_like(string, pattern: text);
    /// x
    regexp_replace(string, pattern: text, replacement: text);
    /// x
    regexp_substr(string, pattern: text);
    /// x
    regr_avgx(y, x);
    /// x
    regr_avgy(y, x);
    /// x
    regr_count(y, x);
    /// x
    regr_intercept(y, x);
    /// x
    regr_r2(y, x);
    /// x
    regr_slope(y, x);
    /// x
    regr_sxx(y, x);
    /// x
    regr_sxy(y, x);
    /// x
    regr_syy(y, x);
    /// x
    repeat(string, count);
    /// x
    replace(string, search: text, replacement: text);
    /// x
    reverse(value);
    /// x
    right(string, length);
    /// x
    rint(value);
    /// x
    rlike(string, pattern: text);
    /// x
    round(value, scale);
    /// x
    row_number();
    /// x
    rpad(string, length, padding: text);
    /// x
    rtrim(string);
    /// x
    schema_of_csv(example: text);
    /// x
    schema_of_json(example: text);
    /// x
    sec(value);
    /// x
    second(timestamp);
    /// x
    sentences(string);
    /// x
    sequence(start, stop);
    /// x
    session_user();
    /// x
    sha(value);
    /// x
    sha1(value);
    /// x
    sha2(value, bits);
    /// x
    shiftleft(value, bits);
    /// x
    shiftright(value, bits);
    /// x
    shiftrightunsigned(value, bits);
    /// x
    shuffle(array);
    /// x
    sign(value);
    /// x
    signum(value);
    /// x
    sin(value);
    /// x
    sinh(value);
    /// x
    size(value);
    /// x
    skewness(value);
    /// x
    slice(array, start, length);
    /// x
    smallint(value);
    /// x
    some(condition);
    /// x
    sort_array(array);
    /// x
    soundex(string);
    /// x
    split(string, pattern: text);
    /// x
    split_part(string, delimiter: text, number);
    /// x
    sqrt(value);
    /// x
    stack(rows, values: list);
    /// x
    startswith(string, prefix);
    /// x
    std(value);
    /// x
    stddev(value);
    /// x
    stddev_pop(value);
    /// x
    stddev_samp(value);
    /// x
    str_to_map(string);
    /// x
    string(value);
    /// x
    string_agg(value);
    /// x
    r#struct(values: list);
    /// x
    substr(string, start, length);
    /// x
    substring(string, start, length);
    /// x
    substring_index(string, delimiter: text, count);
    /// x
    sum(value);
    /// x
    tan(value);
    /// x
    tanh(value);
    /// x
    time(value);
    /// x
    time_diff(unit: text, start, end);
    /// x
    time_trunc(unit: text, time);
    /// x
    timestamp(value);
    /// x
    timestamp_seconds(seconds);
    /// x
    timestampadd(unit: text, quantity, timestamp);
    /// x
    timestampdiff(unit: text, start, end);
    /// x
    tinyint(value);
    /// x
    to_binary(string);
    /// x
    to_char(value, format: text);
    /// x
    to_csv(value);
    /// x
    to_date(value);
    /// x
    to_json(value);
    /// x
    to_number(value, format: text);
    /// x
    to_timestamp(value);
    /// x
    to_timestamp_ltz(value);
    /// x
    to_timestamp_ntz(value);
    /// x
    to_unix_timestamp(value);
    /// x
    to_utc_timestamp(timestamp, zone: text);
    /// x
    to_varchar(value, format: text);
    /// x
    transform(array, function: unary);
    /// x
    transform_keys(map, function: binary);
    /// x
    transform_values(map, function: binary);
    /// x
    translate(string, from: text, to: text);
    /// x
    trim(string);
    /// x
    trunc(date, unit: text);
    /// x
    try_add(left, right);
    /// x
    try_aes_decrypt(input, key);
    /// x
    try_avg(value);
    /// x
    try_divide(left, right);
    /// x
    try_element_at(collection, key: text);
    /// x
    try_make_interval(years);
    /// x
    try_make_timestamp(year, month, day, hour, minute, second);
    /// x
    try_make_timestamp_ltz(year, month, day, hour, minute, second);
    /// x
    try_make_timestamp_ntz(year, month, day, hour, minute, second);
    /// x
    try_mod(left, right);
    /// x
    try_multiply(left, right);
    /// x
    try_parse_url(url, part: text);
    /// x
    try_subtract(left, right);
    /// x
    try_sum(value);
    /// x
    try_to_binary(string);
    /// x
    try_to_date(value);
    /// x
    try_to_number(value, format: text);
    /// x
    try_to_timestamp(value);
    /// x
    r#typeof(value);
    /// x
    ucase(string);
    /// x
    unbase64(string);
    /// x
    unhex(string);
    /// x
    uniform(low, high);
    /// x
    unix_date(date);
    /// x
    unix_micros(timestamp);
    /// x
    unix_millis(timestamp);
    /// x
    unix_seconds(timestamp);
    /// x
    unix_timestamp(value);
    /// x
    upper(string);
    /// x
    url_decode(string);
    /// x
    url_encode(string);
    /// x
    user();
    /// x
    uuid();
    /// x
    var_pop(value);
    /// x
    var_samp(value);
    /// x
    variance(value);
    /// x
    vector_cosine_similarity(left, right);
    /// x
    vector_inner_product(left, right);
    /// x
    vector_l2_distance(left, right);
    /// x
    version();
    /// x
    weekday(date);
    /// x
    weekofyear(date);
    /// x
    width_bucket(value, low, high, buckets);
    /// x
    xxhash64(values: list);
    /// x
    year(date);
    /// x
    zeroifnull(value);
    /// x
    zip_with(left, right, merge: binary);
}
